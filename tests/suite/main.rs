//! The library's rules, tested through its C interface against an exact oracle. [`settings`] says how to choose the
//! library, the back end, the size and the seeds.

mod abi;
mod accumulator;
mod buffer;
mod call;
mod case;
mod dtype;
mod library;
mod oracle;
mod random;
mod region;
mod rules;
mod settings;
mod trial;

fn main() -> std::process::ExitCode {
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), rules::trials()).exit_code()
}
