//! Keeps a panic from printing, where the panic hook is this library's to set.
//!
//! The hook belongs to a copy of the Rust runtime. `libmatreduce.so` has a copy of its own. As a Rust dependency, this
//! code shares the copy of the program or library that links it, and leaves that hook alone. Cargo makes both forms
//! in one compilation, so they can be told apart only at run time.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::panic;

/// Runs when the library is loaded, so that no call pays for it or races with it.
#[used]
// SAFETY: the section holds pointers to functions like this one.
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = silence_own_runtime;

extern "C" fn silence_own_runtime() {
    let mut file = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` takes any address, and writes one `Dl_info`, for which all zeros are valid too. Its file name is
    // NULL or a C string that lasts while this code is loaded.
    let path = unsafe {
        libc::dladdr((&raw const CONSTRUCTOR).cast(), file.as_mut_ptr());
        file.assume_init().dli_fname.as_ref().map(|path| CStr::from_ptr(path))
    };
    if path.is_some_and(is_own_library) {
        // The closure has no size, so its box allocates nothing.
        panic::set_hook(Box::new(|_| ()));
    }
}

/// Tools that bundle libraries, such as auditwheel, add a dash and a hash to the name.
fn is_own_library(path: &CStr) -> bool {
    let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    matches!(name.strip_prefix(b"libmatreduce"), Some([b'.' | b'-', ..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_shared_library_itself_counts_as_our_own() {
        assert!(
            [c"libmatreduce.so", c"/usr/lib/libmatreduce.so.0", c"libmatreduce-1a2b3c.so.0"]
                .into_iter()
                .all(is_own_library)
        );
        assert!(
            ![c"", c"/libmatreduce.so/program", c"/usr/lib/libmatreduce_python.so"].into_iter().any(is_own_library)
        );
    }
}
