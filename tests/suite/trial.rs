//! Turns functions into named tests, and skips by name those that this run cannot serve.

use crate::dtype::Dtype;
use crate::library::device_count;
use crate::settings::{SETTINGS, Size, Target};
use libtest_mimic::{Completion, Trial};
use std::any::type_name_of_val;
use std::process::Command;

#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    Target(Target),
    GpuTarget,
    NoGpu,
    Size(Size),
}

impl Needs {
    fn unmet(self) -> Option<String> {
        match self {
            Self::Target(target) if SETTINGS.target != target => {
                Some(format!("needs MATREDUCE_TEST_TARGET={}", format!("{target:?}").to_lowercase()))
            }
            Self::GpuTarget if SETTINGS.target == Target::Cpu => {
                Some("needs MATREDUCE_TEST_TARGET=device or upload".into())
            }
            Self::NoGpu if device_count() > 0 => Some("needs a machine without a GPU".into()),
            Self::Size(size) if SETTINGS.size < size => {
                Some(format!("needs MATREDUCE_TEST_SIZE={}", format!("{size:?}").to_lowercase()))
            }
            _ => None,
        }
    }

    fn trial(self, name: String, test: impl FnOnce() + Send + 'static) -> Trial {
        Trial::ignorable_test(name, move || {
            Ok(self.unmet().map_or_else(
                || {
                    test();
                    Completion::Completed
                },
                Completion::ignored_with,
            ))
        })
    }

    pub fn test(self, test: impl FnOnce() + Send + 'static) -> Trial {
        self.trial(name_of(&test), test)
    }
}

pub fn test(test: impl FnOnce() + Send + 'static) -> Trial {
    Needs::Nothing.test(test)
}

/// One test for each of `dtypes`.
pub fn typed(dtypes: &[Dtype], test: impl Fn(Dtype) + Copy + Send + 'static) -> Vec<Trial> {
    let name = |dtype| format!("{}::{dtype:?}", name_of(&test)).to_lowercase();
    dtypes.iter().map(|&dtype| Needs::Nothing.trial(name(dtype), move || test(dtype))).collect()
}

/// The name under which a function is listed: its path below `rules`.
pub fn name_of<F>(test: &F) -> String {
    type_name_of_val(test).trim_start_matches("suite::rules::").to_owned()
}

/// Runs the tests whose names hold `filter` in a new process, since the library reads its variables only once.
/// Gives what went to stderr: as an error if a test failed.
pub fn run_in_child(filter: &str, variables: &[(&str, &str)]) -> Result<String, String> {
    let mut command = Command::new(std::env::current_exe().expect("this program has a path"));
    command.env_remove("MATREDUCE_LOG").env_remove("MATREDUCE_BACKEND").env_remove("MATREDUCE_TEST_SEED");
    let output = command.arg(filter).envs(variables.iter().copied()).output().expect("this program starts");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(!stdout.contains("running 0 tests") && !stdout.contains("matreduce:"), "{stdout}");
    if output.status.success() { Ok(stderr) } else { Err(stderr) }
}

#[track_caller]
pub fn log_of_passing(filter: &str, variables: &[(&str, &str)]) -> String {
    run_in_child(filter, variables).unwrap_or_else(|stderr| {
        let is_log = |line: &&str| line.starts_with("matreduce: ") || line.starts_with("case ");
        let report: Vec<_> = stderr.lines().filter(|line| !is_log(line)).collect();
        panic!("{filter} fails with {variables:?}\n{}", report.join("\n"))
    })
}
