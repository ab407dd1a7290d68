//! What the environment asks of this run.
//!
//! | Variable | Values |
//! |---|---|
//! | `MATREDUCE_TEST_LIBRARY` | the shared library; by default the one beside this program |
//! | `MATREDUCE_TEST_TARGET` | `cpu` (default), `device` (buffers in GPU memory), `upload` (host buffers on the GPU) |
//! | `MATREDUCE_TEST_SIZE` | `small` (for emulation and sanitizers), `normal` (default), `large` (adds several GiB) |
//! | `MATREDUCE_TEST_SEED` | `7` replays one random case; `1000..9000` tries others |
//!
//! With `MATREDUCE_LOG=1` each random case's seed is printed before it runs, which finds the one that crashes.

use crate::buffer::Side;
use std::env;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Cpu,
    Device,
    Upload,
}

impl Target {
    pub fn input_side(self) -> Side {
        if self == Self::Device { Side::Device } else { Side::Host }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Size {
    Small,
    Normal,
    Large,
}

pub struct Settings {
    pub library: PathBuf,
    pub target: Target,
    pub size: Size,
    pub seeds: Option<Range<u64>>,
    pub log: bool,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    library: env::var_os("MATREDUCE_TEST_LIBRARY").map_or_else(
        || env::current_exe().expect("this program has a path").with_file_name("libmatreduce.so"),
        PathBuf::from,
    ),
    target: choice(
        "MATREDUCE_TEST_TARGET",
        [("cpu", Target::Cpu), ("device", Target::Device), ("upload", Target::Upload)],
    ),
    size: choice("MATREDUCE_TEST_SIZE", [("normal", Size::Normal), ("small", Size::Small), ("large", Size::Large)]),
    seeds: env::var("MATREDUCE_TEST_SEED").ok().map(|text| {
        seeds(&text).unwrap_or_else(|| panic!("MATREDUCE_TEST_SEED is {text:?}, but must be like 7 or 1000..9000"))
    }),
    log: env::var("MATREDUCE_LOG").is_ok_and(|value| value == "1"),
});

/// `small` in a small run, otherwise `normal`.
pub fn by_size<T>(small: T, normal: T) -> T {
    if SETTINGS.size == Size::Small { small } else { normal }
}

/// The first choice is the default.
fn choice<T: Copy>(variable: &str, choices: [(&str, T); 3]) -> T {
    let Ok(given) = env::var(variable) else { return choices[0].1 };
    let found = choices.iter().find(|(name, _)| *name == given);
    found.unwrap_or_else(|| panic!("{variable} is {given:?}, but must be one of {:?}", choices.map(|(name, _)| name))).1
}

fn seeds(text: &str) -> Option<Range<u64>> {
    let range = match text.split_once("..") {
        Some((first, end)) => first.parse().ok()?..end.parse().ok()?,
        None => text.parse().ok()?..text.parse::<u64>().ok()?.checked_add(1)?,
    };
    (!range.is_empty()).then_some(range)
}
