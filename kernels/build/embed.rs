//! The part of the build script that compresses the kernels' code, and writes the tables of `cuda/modules.rs`.

use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use zstd_safe::{CCtx, CParameter};

use crate::Result;
use crate::assemble::{Assembler, assemble};
use crate::catalog::{Kernel, Reducer};
use crate::numbering::{self, Numbers};

/// It takes some seconds for each form, when a kernel has changed.
const COMPRESSION_LEVEL: i32 = 19;
/// 32 MiB span a pack and its base.
const WINDOW_LOG: u32 = 25;
/// The driver reads machine code in place, as ELF structs.
const ALIGNMENT: usize = 16;
/// A first call waits about 2.5 ms for each MB of machine code that it unpacks. So a traversal is cut into packs that
/// come from about this much PTX, and hold about 2 MB. Smaller ones would take the packages past 25 MB.
const PTX_BYTES_PER_PACK: u64 = 3_000_000;

/// A kernel, and the path of its PTX.
type Module = (Kernel, PathBuf);

/// Some modules of one traversal in one form.
struct Pack {
    bytes: Vec<u8>,
    places: Vec<Range<usize>>,
}

/// Writes `modules.rs` to `out`, with the files that it includes.
pub fn embed(modules: &[Module], assembler: &Assembler, out: &Path) -> Result<()> {
    let traversals: Vec<_> = modules.chunk_by(|(a, _), (b, _)| a.traversal() == b.traversal()).collect();
    let shares = traversals.iter().map(|modules| shares_of(modules)).collect::<Result<Vec<_>>>()?.concat();
    let mut forms = Vec::new();
    for architecture in [None].into_iter().chain(assembler.architectures.iter().copied().map(Some)) {
        let groups = if architecture.is_some() { &shares } else { &traversals };
        let packs = groups.par_iter().map(|modules| pack(modules, architecture, assembler, out));
        forms.push((architecture, packs.collect::<Result<Vec<_>>>()?));
    }

    let mut tables = String::new();
    for (form, (architecture, packs)) in forms.iter().enumerate() {
        let relative = forms.iter().position(|(other, _)| *other == architecture.map(relative_of)).unwrap_or(form);
        let compress = |(i, pack): (usize, &Pack)| {
            // All traversals have the reducers' code in common. Unpacking a second pack for that is nothing beside the
            // driver's compilation of PTX.
            let base = Some((relative, if architecture.is_some() { i } else { 0 })).filter(|&base| base != (form, i));
            let file = compressed(&pack.bytes, base.map_or(&[], |(form, i)| &forms[form].1[i].bytes), out)?;
            Ok(format!("Pack {{ bytes: {}, base: {base:?}, compressed: include_bytes!({file:?}) }},", pack.bytes.len()))
        };
        let entries: String = packs.par_iter().enumerate().map(compress).collect::<Result<_>>()?;
        let places: Vec<_> =
            packs.iter().enumerate().flat_map(|(i, pack)| pack.places.iter().map(move |place| (i, place))).collect();
        let name = architecture.map_or("PTX".into(), |architecture| format!("machine code for sm_{architecture}"));
        writeln!(
            tables,
            "Form {{ name: {name:?}, architecture: {architecture:?}, packs: &[{entries}], places: {places:?} }},"
        )?;
    }
    let code = format!("{}\nstatic FORMS: [Form; {}] = [{tables}];", module_table(modules)?, forms.len());
    Ok(fs::write(out.join("modules.rs"), code)?)
}

/// Cuts a traversal's modules evenly, and alike for every architecture.
fn shares_of(modules: &[Module]) -> Result<Vec<&[Module]>> {
    let mut starts = vec![0];
    for (_, path) in modules {
        starts.push(starts[starts.len() - 1] + fs::metadata(path)?.len());
    }
    let total = starts[modules.len()];
    let count = total.div_ceil(PTX_BYTES_PER_PACK);
    let first = |share| starts.partition_point(|&start| start * count < share * total);
    Ok((0..count).map(|share| &modules[first(share)..first(share + 1)]).collect())
}

/// The commonest architecture that encodes most instructions alike. Where the build has it, an architecture is compressed
/// against that one. This saves a third of sm_75's code and half of sm_100's, and doubles their time to unpack.
fn relative_of(architecture: u32) -> u32 {
    match architecture {
        ..90 => 80,
        90..120 => 90,
        120.. => 120,
    }
}

fn module_table(modules: &[Module]) -> Result<String> {
    let (mut entries, mut arms) = (String::new(), String::new());
    for (id, (kernel, path)) in modules.iter().enumerate() {
        writeln!(entries, "Module {{ id: {id}, name: c\"{kernel}\", ptx_bytes: {} }},", fs::metadata(path)?.len())?;
        let (traversal, Reducer { method, element, sifts }) = (kernel.traversal(), kernel.reducer());
        writeln!(arms, "(Traversal::{traversal:?}, Method::{method:?}, Type::{element:?}, {sifts}) => {id},")?;
    }
    Ok(format!(
        "pub const MODULE_COUNT: usize = {};
        pub static MODULES: [Module; MODULE_COUNT] = [{entries}];
        fn id_of(traversal: Traversal, method: Method, element: Type, sifts: bool) -> usize {{
            match (traversal, method, element, sifts) {{ {arms} _ => unreachable!(\"every kernel is built\") }}
        }}",
        modules.len()
    ))
}

/// Machine code, or without an architecture PTX with [`Numbers::Backwards`].
fn pack(modules: &[Module], architecture: Option<u32>, assembler: &Assembler, out: &Path) -> Result<Pack> {
    let code_of = |(_, path): &Module| -> Result<Vec<u8>> {
        let (ptx, mut turned) = (fs::read(path)?, Vec::new());
        let Some(architecture) = architecture else {
            return Ok(numbering::turn(&ptx, Numbers::InOrder, &mut turned).map(|()| turned)?);
        };
        let sources = [&ptx, assembler.version.as_bytes(), &architecture.to_le_bytes()];
        Ok(fs::read(cached(out, &sources, |file| assemble(path, architecture, file))?)?)
    };
    let mut pack = Pack { bytes: Vec::new(), places: Vec::new() };
    for code in modules.par_iter().map(code_of).collect::<Result<Vec<_>>>()? {
        let start = pack.bytes.len().next_multiple_of(ALIGNMENT);
        pack.bytes.resize(start, 0);
        pack.bytes.extend(code);
        pack.places.push(start..pack.bytes.len());
    }
    Ok(pack)
}

/// The path of a file that unpacks to `pack`, given `base`.
fn compressed(pack: &[u8], base: &[u8], out: &Path) -> Result<PathBuf> {
    cached(out, &[pack, base, &COMPRESSION_LEVEL.to_le_bytes()], |file| {
        let (mut context, mut compressed) = (CCtx::create(), vec![0; zstd_safe::compress_bound(pack.len())]);
        let len = (context.set_parameter(CParameter::CompressionLevel(COMPRESSION_LEVEL)))
            .and_then(|_| context.set_parameter(CParameter::WindowLog(WINDOW_LOG)))
            .and_then(|_| context.ref_prefix(base))
            .and_then(|_| context.compress2(&mut compressed[..], pack));
        Ok(fs::write(file, &compressed[..len.map_err(zstd_safe::get_error_name)?])?)
    })
}

/// The path of the file that `write` makes from these sources. A later build finds it, unless it was left half written.
fn cached(out: &Path, sources: &[&[u8]], write: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let hash = sources.iter().fold(Sha256::new(), Digest::chain_update).finalize();
    let path = out.join(format!("{hash:x}"));
    if !path.exists() {
        let unfinished = path.with_extension("part");
        write(&unfinished)?;
        fs::rename(unfinished, &path)?;
    }
    Ok(path)
}
