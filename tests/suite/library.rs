//! The shared library under test, loaded at run time.

use crate::abi::{Accumulator, Input, Options, Output, Status, Window};
use crate::settings::{SETTINGS, Target};
use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> $result,)*
            _handle: libloading::Library,
        }

        fn load() -> Result<Library, libloading::Error> {
            // SAFETY: the file is libmatreduce, whose functions have these signatures, and it stays loaded with them.
            unsafe {
                let handle = libloading::Library::new(&SETTINGS.library)?;
                Ok(Library { $($name: *handle.get(concat!("matreduce_", stringify!($name)))?,)* _handle: handle })
            }
        }
    };
}

functions! {
    last_error() -> *const c_char;
    set_last_error(*const c_char) -> ();
    status_name(Status) -> *const c_char;
    version() -> *const c_char;
    version_number() -> u32;
    global_max(*const f32, usize, usize, *mut f32) -> Status;
    global_mean(*const f32, usize, usize, *mut f32) -> Status;
    row_max(*const f32, usize, usize, *mut f32, usize) -> Status;
    window_max(*const f32, usize, usize, usize, usize, *mut f32, usize) -> Status;
    global(i32, *const Input, *const Output, *const Options) -> Status;
    per_row(i32, *const Input, *const Output, *const Options) -> Status;
    per_col(i32, *const Input, *const Output, *const Options) -> Status;
    per_window(i32, *const Input, *const Window, *const Output, *const Options) -> Status;
    statistics(i32, *const Input, *const Window, *const i32, *const Output, usize, *const Options) -> Status;
    prepare(i32, *const Input, *const Window, *const i32, *const Output, usize, *const Options, *mut usize) -> Status;
    window_shape(usize, usize, *const Window, *mut usize, *mut usize) -> Status;
    accumulate(*const Input, i64, usize, *mut Accumulator, usize, *const Options) -> Status;
    merge(*mut Accumulator, *const Accumulator) -> Status;
    finish(i32, *const Accumulator, *const Output) -> Status;
    accumulator_count(*const Accumulator, *mut u64) -> Status;
    device_count() -> i32;
    device_alloc(i32, usize, *mut *mut c_void) -> Status;
    device_free(*mut c_void) -> Status;
    copy(*mut c_void, *const c_void, usize) -> Status;
    warm_up(i32) -> Status;
}

pub static LIBRARY: LazyLock<Library> =
    LazyLock::new(|| load().unwrap_or_else(|error| panic!("cannot load {}: {error:?}", SETTINGS.library.display())));

/// # Safety
/// `pointer` is NULL or a C string.
pub unsafe fn text(pointer: *const c_char) -> String {
    assert!(!pointer.is_null(), "the library returned NULL for a string");
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_str().expect("the library's strings are UTF-8").to_owned()
}

pub fn last_error() -> String {
    // SAFETY: the function takes nothing and returns a C string.
    unsafe { text((LIBRARY.last_error)()) }
}

pub fn device_count() -> i32 {
    // SAFETY: the function takes nothing.
    unsafe { (LIBRARY.device_count)() }
}

/// Of the GPU under test, or `None` on the CPU.
pub fn multiprocessors() -> Option<usize> {
    const MULTIPROCESSOR_COUNT: i32 = 16;
    type GetAttribute = unsafe extern "C" fn(*mut i32, i32, i32) -> u32;
    // SAFETY: counting the GPUs has loaded and initialised the driver, whose function has this signature.
    (SETTINGS.target != Target::Cpu && device_count() > 0).then(|| unsafe {
        let driver = libloading::Library::new("libcuda.so.1").expect("the driver is loaded");
        let mut count = 0;
        let get: GetAttribute = *driver.get("cuDeviceGetAttribute").expect("every driver has it");
        assert_eq!(get(&mut count, MULTIPROCESSOR_COUNT, 0), 0);
        count as usize
    })
}

#[track_caller]
pub fn assert_ok(status: Status) {
    assert!(status == crate::abi::OK, "status {status}: {}", last_error());
}

/// The call failed with `expected`, and its message holds each of `words`.
#[track_caller]
pub fn assert_failed(status: Status, expected: Status, words: &[&str]) {
    let message = last_error();
    assert_eq!(status, expected, "wrong status for a fault in {words:?}; the last error is {message:?}");
    assert!(!message.is_empty() && words.iter().all(|word| message.contains(word)), "{message:?} must name {words:?}");
}
