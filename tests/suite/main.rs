//! The library's rules, tested through its C interface against an exact oracle. [`settings`] says how to choose the
//! library, the back end, the size and the seeds.

mod abi;
mod accumulator;
mod buffer;
mod call;
mod case;
#[allow(dead_code, unused_imports, reason = "the tests need only its lists")]
#[path = "../../src/backend/cuda/catalog/mod.rs"]
mod catalog;
mod dtype;
mod input;
mod library;
mod mask;
mod oracle;
mod output;
mod random;
mod region;
mod rules;
mod settings;
mod statistics;
mod trial;
#[allow(dead_code, unused_imports, reason = "the catalog needs it")]
#[path = "../../src/backend/cuda/tuning/mod.rs"]
mod tuning;

fn main() -> std::process::ExitCode {
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), rules::trials()).exit_code()
}
