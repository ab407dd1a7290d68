//! Someone else's Rust library, which depends on matreduce. `../main.rs` both links it and loads it.

use std::panic;
use std::sync::atomic::{AtomicBool, Ordering};

use matreduce::ffi::{MATREDUCE_OK, matreduce_global_max};

/// Sets a panic hook, makes a call, and says whether a later panic still reaches that hook.
#[unsafe(no_mangle)]
pub extern "C" fn plugin_keeps_its_panic_hook() -> bool {
    static WAS_CALLED: AtomicBool = AtomicBool::new(false);
    let previous = panic::take_hook();
    panic::set_hook(Box::new(|_| WAS_CALLED.store(true, Ordering::Relaxed)));
    let (values, mut max) = ([1.0, 3.0, 2.0], 0.0);
    // SAFETY: the input has three floats, and the output room for one.
    let status = unsafe { matreduce_global_max(values.as_ptr(), 1, values.len(), &mut max) };
    let _ = panic::catch_unwind(|| panic!("the plugin's own"));
    panic::set_hook(previous);
    assert_eq!((status, max), (MATREDUCE_OK, 3.0));
    WAS_CALLED.load(Ordering::Relaxed)
}
