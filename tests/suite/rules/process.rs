//! What the library tells its host, and what it takes from the environment.

use crate::abi::{self, ERROR_ARGUMENT, ERROR_NO_GPU};
use crate::call::Staged;
use crate::case::{Case, Op, Scope};
use crate::dtype::{self, Dtype};
use crate::library::{LIBRARY, last_error, text};
use crate::random::{self, data, geometry};
use crate::settings::{SETTINGS, Target};
use crate::trial::{Needs, log_of_passing, name_of, run_in_child, test};
use fastrand::Rng;
use libtest_mimic::Trial;
use std::ffi::CString;
use std::sync::Barrier;
use std::{ptr, thread};

pub fn trials() -> Vec<Trial> {
    vec![
        test(the_versions_agree),
        test(a_status_is_named_as_its_macro),
        test(the_last_error_is_this_threads_latest_failure),
        test(a_layer_may_set_the_last_error),
        test(many_threads_may_call_at_once),
        test(the_first_calls_may_come_at_once),
        test(each_scope_answers_one_call),
        test(the_library_prints_only_on_request),
        Needs::Target(Target::Upload).test(the_environment_sends_host_input_to_the_gpu),
        Needs::NoGpu.test(the_environment_cannot_conjure_a_gpu),
        Needs::Target(Target::Cpu).test(an_unknown_backend_in_the_environment_is_refused),
    ]
}

fn the_versions_agree() {
    // SAFETY: the functions take nothing, and the first returns a C string.
    let (version, number) = unsafe { (text((LIBRARY.version)()), (LIBRARY.version_number)()) };
    assert_eq!(version, env!("CARGO_PKG_VERSION"));
    assert_eq!(version, format!("{}.{}.{}", number / 10000, number / 100 % 100, number % 100));
}

fn a_status_is_named_as_its_macro() {
    // SAFETY: the function takes any number and returns a C string.
    let name = |status| unsafe { text((LIBRARY.status_name)(status)) };
    let errors = [
        (abi::ERROR_ARGUMENT, "ARGUMENT"),
        (abi::ERROR_OUTPUT_TOO_SMALL, "OUTPUT_TOO_SMALL"),
        (abi::ERROR_EMPTY, "EMPTY"),
        (abi::ERROR_NO_GPU, "NO_GPU"),
        (abi::ERROR_OUT_OF_MEMORY, "OUT_OF_MEMORY"),
        (abi::ERROR_CUDA, "CUDA"),
        (abi::ERROR_INTERNAL, "INTERNAL"),
        (abi::ERROR_UNSUPPORTED, "UNSUPPORTED"),
    ];
    assert_eq!(name(abi::OK), "MATREDUCE_OK");
    for (status, error) in errors {
        assert_eq!(name(status), format!("MATREDUCE_ERROR_{error}"));
    }
    assert_eq!([-1, 9, i32::MIN].map(name), ["unknown"; 3]);
}

fn small_max(scope: Scope) -> Staged {
    Staged::new(&Case::new(Op::Max, scope, Dtype::U8, 2, 2), &[1, 4, 2, 3])
}

fn the_last_error_is_this_threads_latest_failure() {
    let staged = small_max(Scope::Global);
    staged.assert_refused(ERROR_ARGUMENT, &["input.dtype"], |call| call.input.dtype = 0);
    let message = last_error();
    let other = thread::spawn(|| {
        assert_eq!(last_error(), "");
        small_max(Scope::Global).assert_refused(ERROR_ARGUMENT, &["output.dtype"], |call| call.output.dtype = 0);
    });
    other.join().unwrap();
    staged.run();
    assert_eq!(last_error(), message);
}

fn a_layer_may_set_the_last_error() {
    let long = CString::new("x".repeat(600)).unwrap();
    // SAFETY: the function takes nothing.
    let itself = unsafe { (LIBRARY.last_error)() };
    let messages =
        [(long.as_ptr(), &*"x".repeat(511)), (c"ours".as_ptr(), "ours"), (itself, "ours"), (ptr::null(), "")];
    for (message, kept) in messages {
        // SAFETY: each is a C string or NULL.
        unsafe { (LIBRARY.set_last_error)(message) };
        assert_eq!(last_error(), kept);
    }
}

fn many_threads_may_call_at_once() {
    let start = &Barrier::new(16);
    thread::scope(|threads| {
        for seed in 0..16 {
            threads.spawn(move || {
                let rng = &mut Rng::with_seed(seed);
                let (dtype, geometry) = (random::pick(rng, &dtype::FLOATS), geometry::any(rng, 20_000));
                let case = random::case(seed, rng, dtype, geometry);
                let elements = data::random(rng, &case);
                start.wait();
                case.check(&elements);
            });
        }
    });
}

fn the_first_calls_may_come_at_once() {
    assert_eq!(log_of_passing(&name_of(&many_threads_may_call_at_once), &[]), "");
}

/// The tests below run this one under other environments.
fn each_scope_answers_one_call() {
    let maxima = Scope::EACH.map(|scope| small_max(scope).run().values);
    assert_eq!(maxima, [&[4][..], &[4, 3], &[2, 4], &[4]]);
}

#[track_caller]
fn assert_logs_four_calls_on(backend: &str, variables: &[(&str, &str)]) {
    let log = log_of_passing(&name_of(&each_scope_answers_one_call), &[variables, &[("MATREDUCE_LOG", "1")]].concat());
    let is_call = |line: &str| line.starts_with(&format!("matreduce: {backend} ")) && line.contains("2x2");
    assert!(log.lines().count() == 4 && log.lines().all(is_call), "{log}");
}

fn the_library_prints_only_on_request() {
    assert_eq!(log_of_passing(&name_of(&each_scope_answers_one_call), &[]), "");
    assert_logs_four_calls_on(if SETTINGS.target == Target::Cpu { "cpu" } else { "cuda" }, &[]);
}

const AUTO_ON_THE_HOST: (&str, &str) = ("MATREDUCE_TEST_TARGET", "cpu");

fn the_environment_sends_host_input_to_the_gpu() {
    for backend in ["cpu", "cuda"] {
        assert_logs_four_calls_on(backend, &[AUTO_ON_THE_HOST, ("MATREDUCE_BACKEND", backend)]);
    }
}

fn the_environment_cannot_conjure_a_gpu() {
    let error =
        run_in_child(&name_of(&each_scope_answers_one_call), &[AUTO_ON_THE_HOST, ("MATREDUCE_BACKEND", "cuda")])
            .unwrap_err();
    assert!(error.contains(&format!("status {ERROR_NO_GPU}: ")), "{error}");
}

fn an_unknown_backend_in_the_environment_is_refused() {
    let error = run_in_child(&name_of(&each_scope_answers_one_call), &[("MATREDUCE_BACKEND", "opencl")]).unwrap_err();
    let words = [&format!("status {ERROR_ARGUMENT}: ")[..], "MATREDUCE_BACKEND", "opencl"];
    assert!(words.iter().all(|word| error.contains(word)), "{error}");
}
