//! The part of the build script that finds or compiles the PTX of each kernel in the catalog.
//!
//! A module's first line records a hash of all that went into it, and nvcc runs only where that does not match.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::Result;
use crate::catalog::{Kernel, Reducer, Traversal};
use crate::numbering::{self, Counts};

/// With CUDA 12.0, this gives PTX for Volta or later and driver 525 or later.
const FLAGS: [&str; 6] = ["-ptx", "-Ikernels", "-arch=compute_70", "-std=c++17", "-Werror", "all-warnings"];
/// Shorter names for nvcc's labels, wide registers and returned values, and text that says nothing.
const SHORTENINGS: [(&str, &str); 7] = [
    ("$L__BB", "$"),
    ("%rd", "%d"),
    ("%fd", "%e"),
    ("retval", "v"),
    ("+0]", "]"),
    (".reg .b32 temp_param_reg;", ""),
    (", ", ","),
];

/// The kernels for other build systems: on each line a name, a source and the macros.
pub fn list() -> String {
    let lines =
        Kernel::all().map(|kernel| format!("{kernel} {} {}\n", kernel.traversal().source(), macros(kernel).join(" ")));
    lines.fold("# Generated from src/backend/cuda/catalog.\n".into(), |list, line| list + &line)
}

/// Each kernel with the path of its PTX. Those that are stale in `committed` are compiled into `fallback`.
pub fn modules(committed: &Path, fallback: &Path) -> Result<Vec<(Kernel, PathBuf)>> {
    println!("cargo::rerun-if-env-changed=NVCC");
    let kernels: Vec<_> = Kernel::all().collect();
    let with_path = |kernel| Ok((kernel, module(kernel, committed, fallback)?));
    let modules: Vec<_> = kernels.into_par_iter().map(with_path).collect::<Result<_>>()?;
    let stale = modules.iter().filter(|(_, path)| !path.starts_with(committed)).map(|(kernel, _)| kernel.to_string());
    println!("cargo::rustc-env=MATREDUCE_STALE_KERNELS={}", stale.collect::<Vec<_>>().join(" "));
    Ok(modules)
}

/// What the catalog tells a kernel's source: `blocks/entry.cuh` and the traversals explain each.
fn macros(kernel: Kernel) -> Vec<String> {
    let (reducer, bounds) = (kernel.reducer(), kernel.bounds());
    let branches = kernel.traversal().branches().iter().filter(|&&branch| kernel.has(branch));
    let mut macros = vec![
        format!("KERNEL_NAME={kernel}"),
        format!("REDUCER={reducer}"),
        format!("REDUCER_HEADER=<{}>", header(reducer)),
        format!("MOST_THREADS={}", bounds.most_threads),
        format!("RESIDENT_BLOCKS={}", bounds.resident_blocks),
        format!("BRANCHES={:#x}", branches.map(|&branch| 1 << branch as u32).sum::<u64>()),
    ];
    macros.extend(kernel.counter().map(|count| format!("SIFTED={}", <&str>::from(count))));
    if let Some(state) = reducer.state().map(|_| kernel.state()) {
        macros.extend([
            format!("STATE_BYTES={}", state.bytes),
            format!("ASSUMED_CAPACITY_LOG2={}", state.capacity_log2),
            format!("SETTLES={}", state.always_settles),
            format!("ROUNDS_DIRECTLY={}", reducer.rounds_directly()),
            format!("ROUNDS_TO_FLOAT={}", reducer.direct_float().is_some()),
        ]);
    }
    macros.extend(match kernel.traversal() {
        Traversal::Contiguous | Traversal::Merge | Traversal::Exact => vec![],
        Traversal::Serial | Traversal::Transpose | Traversal::Gather => vec![],
        Traversal::SlidingSums => vec![format!("CELL_BYTES={}", kernel.cell_bytes())],
        Traversal::Stencil => vec![
            format!("ONLY_CONVERTS={}", !reducer.rounds_directly() || reducer.short().is_some()),
            format!("LAP_WORDS={}", kernel.lap_words()),
            format!("SKIPPING_LAP_WORDS={}", kernel.skipping_lap_words().unwrap_or(0)),
        ],
        Traversal::Filter => vec![
            format!("PACKED_BYTES={}", kernel.packed_bytes()),
            format!("PREPARED_BYTES={}", kernel.prepared_bytes()),
        ],
        Traversal::Interleaved => vec![
            format!("THREAD_REDUCER={}", kernel.thread_reducer()),
            format!("THREAD_REDUCER_HEADER=<{}>", header(kernel.thread_reducer())),
            format!("THREAD_STATE_BYTES={}", kernel.thread_state().bytes),
            format!("THREAD_CAPACITY_LOG2={}", kernel.thread_state().capacity_log2),
        ],
        Traversal::ShortRows => vec![format!("CONVERTS={}", kernel.converts())],
        Traversal::Pooling | Traversal::StackedPooling | Traversal::Accumulate => {
            vec![format!("CHUNKS_PER_THREAD={}", kernel.chunks_per_thread())]
        }
        Traversal::Sliding => vec![format!("ROWS_PER_STEP={}", kernel.rows_per_step())],
    });
    macros
}

fn header(reducer: Reducer) -> String {
    format!("reducers/{}.cuh", <&str>::from(reducer.method))
}

/// The path of a kernel's up-to-date PTX.
fn module(kernel: Kernel, committed: &Path, fallback: &Path) -> Result<PathBuf> {
    let stamp = stamp(kernel)?;
    let paths = [committed, fallback].map(|folder| folder.join(format!("{kernel}.ptx")));
    let is_fresh = |path: &&PathBuf| fs::read_to_string(path).is_ok_and(|ptx| ptx.starts_with(&stamp));
    if let Some(path) = paths.iter().find(is_fresh) {
        return Ok(path.clone());
    }
    let [_, path] = paths;
    fs::write(&path, stamp + &compile(kernel)?)?;
    Ok(path)
}

fn arguments(kernel: Kernel) -> Vec<String> {
    let macros = macros(kernel).into_iter().map(|definition| format!("-D{definition}"));
    FLAGS
        .into_iter()
        .map(String::from)
        .chain(macros)
        .chain([format!("kernels/{}", kernel.traversal().source())])
        .collect()
}

fn stamp(kernel: Kernel) -> Result<String> {
    let mut sources = BTreeMap::new();
    for root in [kernel.traversal().source(), &header(kernel.reducer()), &header(kernel.thread_reducer())] {
        read_with_includes(root, &mut sources)?;
    }
    let recipe = format!("{} {SHORTENINGS:?}", arguments(kernel).join(" "));
    let hash = sources.values().fold(Sha256::new_with_prefix(recipe), Digest::chain_update);
    Ok(format!("// Generated by nvcc from sources with the SHA-256 {:x}\n", hash.finalize()))
}

/// The PTX, without the comments, indentation and long names that make up a third of it.
fn compile(kernel: Kernel) -> Result<String> {
    let nvcc = env::var("NVCC").unwrap_or_else(|_| "nvcc".into());
    // A file of its own, never a device such as /dev/stdout: nvcc may delete and recreate its output.
    let unshortened = Path::new(&env::var("OUT_DIR")?).join(format!("{kernel}.nvcc.ptx"));
    let output = Command::new(&nvcc).args(arguments(kernel)).arg("-o").arg(&unshortened).output().map_err(|cause| {
        format!("the sources of {kernel} have changed, and {nvcc} did not run ({cause}): set NVCC to CUDA 12.0's")
    })?;
    if !output.status.success() {
        eprintln!("{}", String::from_utf8_lossy(&output.stderr));
        return Err(format!("nvcc failed on {kernel}").into());
    }
    let ptx = fs::read_to_string(unshortened)?;
    in_order(&ptx.lines().map(shortened).filter(|line| !line.is_empty()).map(|line| line + "\n").collect::<String>())
}

/// With [`numbering::Numbers::InOrder`].
fn in_order(ptx: &str) -> Result<String> {
    let (mut numbers, mut renumbered) = (BTreeMap::new(), Vec::new());
    numbering::rewrite(ptx.as_bytes(), &mut renumbered, |counts, kind, digits| {
        if *counts == Counts::default() {
            numbers.clear();
        }
        *numbers.entry((kind, digits)).or_insert_with(|| {
            counts[kind] += 1;
            counts[kind]
        })
    })?;
    Ok(String::from_utf8(renumbered)?)
}

fn shortened(line: &str) -> String {
    let code = line.split_once("//").map_or(line, |(code, _)| code).split_whitespace().collect::<Vec<_>>().join(" ");
    let code = SHORTENINGS.iter().fold(code, |code, (long, short)| code.replace(long, short));
    // A parameter's name begins with its function's.
    match code.split_once("_param_") {
        Some((before, after)) => {
            format!("{}_{after}", before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_'))
        }
        None => code,
    }
}

fn read_with_includes(name: &str, sources: &mut BTreeMap<String, String>) -> Result<()> {
    if !sources.contains_key(name) {
        let text = fs::read_to_string(Path::new("kernels").join(name)).map_err(|cause| format!("{name}: {cause}"))?;
        sources.insert(name.into(), text.clone());
        for included in text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"')) {
            read_with_includes(included, sources)?;
        }
    }
    Ok(())
}
