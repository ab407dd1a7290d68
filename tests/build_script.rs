//! Runs the build script's own tests, which cargo does not.

#[allow(dead_code, reason = "the build script uses the rest")]
#[path = "../kernels/build/assemble.rs"]
mod assemble;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
