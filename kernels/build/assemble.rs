//! The part of the build script that chooses the GPUs to carry machine code for, and assembles it from the PTX.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::process::Command;

use crate::Result;

const VARIABLE: &str = "MATREDUCE_CUDA_ARCHITECTURES";
/// Turing; Ampere, whose code Ada runs too; Hopper; and Blackwell's two lines.
const ALL_MAJOR: [u32; 5] = [75, 80, 90, 100, 120];
/// The PTX is Volta's.
const OLDEST: u32 = 70;

/// ptxas, and what it is to assemble for.
#[derive(Default)]
pub struct Assembler {
    /// Compute capabilities, such as 90 for 9.0. Oldest first.
    pub architectures: BTreeSet<u32>,
    /// All that `ptxas --version` prints.
    pub version: String,
}

impl Assembler {
    /// Tells the person who builds what it has chosen. Only a choice of theirs can fail the build.
    /// ptxas is tried out on `sample`, a module's PTX, in the folder `out`.
    pub fn from_environment(sample: &Path, out: &Path) -> Result<Self> {
        println!("cargo::rerun-if-env-changed={VARIABLE}");
        println!("cargo::rerun-if-env-changed=PTXAS");
        let new = |architectures| Self::new(architectures, sample, out);
        let (chosen, reason) = match env::var(VARIABLE).unwrap_or_default().as_str() {
            "" if env::var("TARGET")? != env::var("HOST")? => (Self::default(), "this is a cross build".into()),
            "" => match native().and_then(new) {
                Ok(chosen) => (chosen, "this machine has that GPU".into()),
                Err(cause) => (Self::default(), cause.to_string()),
            },
            list => {
                let chosen = parse(list).and_then(new);
                (chosen.map_err(|cause| format!("{VARIABLE} is {list}, but {cause}"))?, format!("{VARIABLE} is {list}"))
            }
        };
        let names: Vec<_> = chosen.architectures.iter().map(|architecture| format!("sm_{architecture}")).collect();
        let code = if names.is_empty() { "alone".into() } else { format!("and machine code for {}", names.join(", ")) };
        // Cargo shows nothing else that a build script prints.
        println!("cargo::warning=The GPU kernels are PTX {code}: {reason}.");
        Ok(chosen)
    }

    fn new(architectures: BTreeSet<u32>, sample: &Path, out: &Path) -> Result<Self> {
        if architectures.is_empty() {
            return Ok(Self::default());
        }
        let version = output_of(ptxas().arg("--version"))
            .map_err(|cause| format!("ptxas did not run ({cause}); put it on the PATH, or name it in PTXAS"))?;
        for &architecture in &architectures {
            assemble(sample, architecture, &out.join("sample.cubin")).map_err(|_| {
                format!("this ptxas does not know sm_{architecture}, or is older than CUDA 12.0; name another in PTXAS")
            })?;
        }
        Ok(Self { architectures, version })
    }
}

/// Writes a module's machine code to `cubin`.
pub fn assemble(ptx: &Path, architecture: u32, cubin: &Path) -> Result<()> {
    let name = format!("sm_{architecture}");
    output_of(ptxas().args(["--gpu-name", &name]).arg(ptx).arg("--output-file").arg(cubin))
        .map_err(|cause| format!("ptxas failed on {} for {name}: {cause}", ptx.display()))?;
    Ok(())
}

/// A list as `CMAKE_CUDA_ARCHITECTURES` takes it, or with commas. The PTX is always there, so `-real` changes nothing
/// and `-virtual` adds nothing.
fn parse(list: &str) -> Result<BTreeSet<u32>> {
    let mut architectures = BTreeSet::new();
    for entry in list.split([';', ',']).map(str::trim).filter(|entry| !entry.ends_with("-virtual")) {
        match entry.to_lowercase().as_str() {
            "" | "off" | "none" => {}
            "native" => architectures.extend(native()?),
            "all" | "all-major" => architectures.extend(ALL_MAJOR),
            number => {
                // Code with these suffixes could use more instructions, of which the kernels have none.
                let number = number.trim_end_matches("-real").trim_end_matches(['a', 'f']).parse();
                architectures.insert(number.ok().filter(|&number| number >= OLDEST).ok_or_else(|| {
                    format!("{entry} is none of native, all-major, OFF, or a compute capability from {OLDEST} up")
                })?);
            }
        }
    }
    Ok(architectures)
}

/// Those of this machine's GPUs that can run the kernels: at least one.
fn native() -> Result<BTreeSet<u32>> {
    let listed = output_of(Command::new("nvidia-smi").args(["--query-gpu=compute_cap", "--format=csv,noheader"]));
    let capabilities = listed.iter().flat_map(|listed| listed.lines());
    let found: BTreeSet<_> =
        capabilities.filter_map(|line| line.trim().replace('.', "").parse().ok()).filter(|&it| it >= OLDEST).collect();
    if found.is_empty() { Err("nvidia-smi shows no GPU here, of Volta or later".into()) } else { Ok(found) }
}

fn ptxas() -> Command {
    let mut path = env::var_os("PATH").unwrap_or_default();
    path.push(":/usr/local/cuda/bin");
    let mut command = Command::new(env::var_os("PTXAS").filter(|name| !name.is_empty()).unwrap_or("ptxas".into()));
    command.env("PATH", path);
    command
}

/// What the command prints: to stderr if it fails.
fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr).into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_as_cmake_would() {
        let read = |list| Vec::from_iter(parse(list).unwrap());
        assert_eq!(read("90a-real;75, 80-virtual;100f;90"), [75, 90, 100]);
        assert_eq!(read("all-major;86"), [75, 80, 86, 90, 100, 120]);
        assert_eq!(read("OFF"), []);
    }

    #[test]
    fn an_entry_that_is_no_gpu_of_ours_is_named() {
        for entry in ["61", "sm_90", "9.0", "hopper"] {
            assert!(parse(&format!("80;{entry}")).unwrap_err().to_string().starts_with(entry));
        }
    }
}
