//! Generates the C header, and gives the library its soname.

use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut config = cbindgen::Config::from_file("cbindgen.toml")?;
    config.header = Some(fs::read_to_string("src/ffi/header.h")?.trim_end().into());
    let sources = ["status", "types", "calls", "device"].map(|name| format!("src/ffi/{name}.rs"));
    let builder = sources.iter().fold(cbindgen::Builder::new().with_config(config), |b, source| b.with_src(source));
    builder.generate()?.write_to_file(out.join("matreduce.h"));
    if env::var_os("MATREDUCE_REGENERATE").is_some() {
        fs::copy(out.join("matreduce.h"), "include/matreduce.h")?;
    }
    println!("cargo::rerun-if-changed=src/ffi");
    println!("cargo::rerun-if-env-changed=MATREDUCE_REGENERATE");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmatreduce.so.0,-z,nodelete");
    Ok(())
}
