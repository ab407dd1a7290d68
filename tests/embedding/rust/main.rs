//! The library as a Rust dependency. `plugin/` is a dev-dependency, so cargo has built it beside this program.

use std::path::PathBuf;
use std::process::Command;
use std::{env, ptr};

const PLUGIN: &str = "libmatreduce_plugin.so";

fn built(name: &str) -> PathBuf {
    env::current_exe().unwrap().with_file_name(name)
}

/// What a library tells the dynamic loader. Binutils has `readelf` beside the linker that built the library.
fn dynamic_section(name: &str) -> String {
    let output = Command::new("readelf").arg("--dynamic").arg(built(name)).output().expect("readelf runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_program_keeps_its_panic_hook() {
    assert!(matreduce_plugin::plugin_keeps_its_panic_hook());
}

/// The hook that a program starts with is in place before `main`, so only what a child process prints can show it.
#[test]
fn a_program_without_a_hook_of_its_own_still_prints_its_panics() {
    const NAME: &str = "a_program_without_a_hook_of_its_own_still_prints_its_panics";
    if env::var_os(NAME).is_some() {
        // SAFETY: NULL may always be freed.
        unsafe { matreduce::ffi::matreduce_device_free(ptr::null_mut()) };
        panic!("the child's own panic");
    }
    let child = Command::new(env::current_exe().unwrap()).args([NAME, "--nocapture"]).env(NAME, "").output().unwrap();
    assert!(String::from_utf8_lossy(&child.stderr).contains("the child's own panic"));
}

#[test]
fn a_dependent_library_keeps_its_panic_hook() {
    // SAFETY: the file is the plugin, whose function has this signature.
    unsafe {
        let plugin = libloading::Library::new(built(PLUGIN)).unwrap();
        assert!(plugin.get::<extern "C" fn() -> bool>("plugin_keeps_its_panic_hook").unwrap()());
    }
}

#[test]
fn the_soname_is_ours_alone() {
    assert!(dynamic_section("libmatreduce.so").contains("[libmatreduce.so.0]"));
    assert!(!dynamic_section(PLUGIN).contains("libmatreduce.so"));
}

#[test]
fn any_library_that_holds_our_threads_stays_loaded() {
    for name in ["libmatreduce.so", PLUGIN] {
        assert!(dynamic_section(name).contains("NODELETE"), "{name}");
    }
}
