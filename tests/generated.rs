//! The generated files in the tree match their sources. `MATREDUCE_REGENERATE=1 cargo build` rewrites them.

#[test]
fn the_header_is_what_cbindgen_generates() {
    assert_eq!(include_str!("../include/matreduce.h"), include_str!(concat!(env!("OUT_DIR"), "/matreduce.h")));
}

#[test]
fn every_ptx_module_was_compiled_from_the_sources_beside_it() {
    assert_eq!(env!("MATREDUCE_STALE_KERNELS"), "");
}
