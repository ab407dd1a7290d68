# shellcheck shell=bash disable=SC2034 # some variables are for the scripts
# Finds the tools that the scripts need, and fetches missing ones into build/. Sourced; moves to the project's root.

caller=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
build=$PWD/build
kit=$build/gpu-kit # binaries from another machine: see scripts/test-gpu --help
python_tools=$build/tools
cargo_dir=${CARGO_TARGET_DIR:-$PWD/target}
oldest_cmake=3.24.0 newest_cmake=4.5.1 # that we support, and test with
export PATH=$PATH:$HOME/.cargo/bin:/usr/local/cuda/bin
mkdir -p "$build"

have() { command -v "$1" >/dev/null; }

die() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
help_if_asked() {
  [[ ${1:-} == --help || ${1:-} == -h ]] || return 0
  sed -n '2,/^[^#]/s/^# \?//p' "scripts/$(basename "$0")"
  exit
}

# quietly LOG COMMAND...: shows the output only if the command fails.
quietly() {
  local log=$1
  shift
  ("$@") >"$log" 2>&1 || { cat "$log" >&2 && false; }
}

pip_install() {
  {
    [[ -x $python_tools/bin/pip ]] || python3 -m venv "$python_tools"
    "$python_tools/bin/pip" install --quiet --disable-pip-version-check "$@"
  } >"$build/fetch.log" 2>&1 && PATH=$python_tools/bin:$PATH
}

# fetch_cmake VERSION: prints the path of that release. It stays off the PATH, where it would hide the machine's.
fetch_cmake() {
  local program=$build/cmake-$1/cmake/data/bin/cmake
  [[ -x $program ]] || pip_install --upgrade --target "$build/cmake-$1" "cmake==$1" && echo "$program"
}

need_cmake() {
  have "${CC:-cc}" || die "please install a C compiler (Debian: apt install build-essential)"
  local version fetched
  version=$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p') || true
  if ! printf '%s\n' $oldest_cmake "${version:-0}" | sort --check=quiet --version-sort; then
    fetched=$(fetch_cmake $newest_cmake) ||
      die "please install CMake ${oldest_cmake%.0} or later: pip could not fetch it (see build/fetch.log)"
    PATH=$(dirname "$fetched"):$PATH
  fi
  have ninja || have make || pip_install ninja || die "please install make or ninja"
  if have ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
}

need_checkers() {
  PATH=$python_tools/bin:$PATH
  cmp --silent scripts/requirements.txt "$python_tools/requirements.txt" && return
  pip_install --requirement scripts/requirements.txt ||
    die "please install Python with venv and pip (Debian: apt install python3-venv), or see build/fetch.log"
  cp scripts/requirements.txt "$python_tools"
}

# Debian's package of stb, unpacked in place. apt gets package lists of its own, so that this needs no root.
fetch_stb() (
  mkdir -p "$build/stb/lists/partial" && cd "$build/stb" || exit
  local options=(-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
  apt-get download libstb-dev ||
    { apt-get "${options[@]}" update && apt-get "${options[@]}" download libstb-dev; } || exit
  dpkg --extract libstb-dev*.deb . && rm -r lists
)

# Sets stb to the folder of the image decoder's headers; fails if there is none to be had.
find_stb() {
  local fetched=$build/stb/usr/include/stb
  for stb in /usr/include/stb /usr/include /usr/local/include/stb "$kit/stb" "$fetched"; do
    [[ -f $stb/stb_image_write.h ]] && return
  done
  fetch_stb >"$build/fetch.log" 2>&1 || { stb= && false; }
}

# Points CMake to nvcc: the machine's own, or else CUDA 12.0's from conda-forge. Fails if there is none to be had.
find_nvcc() {
  have "${CUDACXX:-nvcc}" && return
  [[ -x $build/cuda/bin/nvcc ]] ||
    micromamba create --yes --prefix "$build/cuda" --override-channels --channel conda-forge cuda-version=12.0 \
      cuda-nvcc-impl >"$build/fetch.log" 2>&1 || return
  export CUDACXX=$build/cuda/bin/nvcc
}

# Points the build to ptxas 12.9, which knows every GPU from Volta to Blackwell, and whose code every driver for CUDA 12
# takes. A PTXAS that is set stays. Fails if pip cannot fetch it.
fetch_ptxas() {
  local program=$build/ptxas/nvidia/cuda_nvcc/bin/ptxas
  [[ -n ${PTXAS:-} || -x $program ]] || pip_install --upgrade --target "$build/ptxas" nvidia-cuda-nvcc-cu12==12.9.86 || return
  export PTXAS=${PTXAS:-$program}
}

# As fetch_ptxas, but a toolkit's will do where pip cannot fetch one.
find_ptxas() { fetch_ptxas || have ptxas; }

# MPICH from conda-forge, cut down to what a C program needs. This release needs only the C runtime, so it can travel.
fetch_mpi() (
  local whole=$build/mpich to=$build/mpi
  [[ -x $to/bin/mpiexec ]] && exit
  micromamba create --yes --prefix "$whole" --override-channels --channel conda-forge mpich=3.4 &&
    install -D -m 644 -t "$to/include" "$whole"/include/mpi{,o}.h &&
    install -D --strip -t "$to/lib" "$whole/lib/libmpi.so.12" &&
    install -D --strip -t "$to/bin" "$whole"/bin/{hydra_pmi_proxy,mpiexec} && rm -r "$whole"
) >"$build/fetch.log" 2>&1

# Sets mpi to CMake's options for an MPI: the kit's where there is no cargo, else the machine's own, else a fetched one.
# Fails if there is none to be had.
find_mpi() {
  local prefix=$kit/mpi
  mpi=()
  if have cargo || [[ ! -d $prefix ]]; then
    have mpicc && have mpiexec && return
    fetch_mpi || return
    prefix=$build/mpi
  fi
  # With all of these, CMake searches no further, and so mixes in no other MPI.
  mpi=(-DMPIEXEC_EXECUTABLE="$prefix/bin/mpiexec" -DMPI_C_LIB_NAMES=mpi -DMPI_mpi_LIBRARY="$prefix/lib/libmpi.so.12"
    -DMPI_C_HEADER_DIR="$prefix/include" -DMPI_C_COMPILER_INCLUDE_DIRS="$prefix/include")
}

# cmake_build SOURCE FOLDER [OPTION...]: builds with cargo's library, or with the kit's where there is no cargo.
cmake_build() {
  local source=$1 folder=$2 prebuilt=
  shift 2
  need_cmake
  if ! have cargo; then
    prebuilt=$kit/libmatreduce.so
    [[ -f $prebuilt ]] || die "please install Rust (see rustup), or bring build/gpu-kit: see scripts/test-gpu --help"
  fi
  cmake -S "$source" -B "$folder" --no-warn-unused-cli -DMATREDUCE_PREBUILT="$prebuilt" \
    -DMATREDUCE_CARGO_DIR="$cargo_dir" ${stb:+"-DSTB_INCLUDE_DIR=$stb"} "$@" &&
    cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

pack_library() {
  have cargo || die "--pack needs Rust (see rustup)"
  find_ptxas || echo "pip could not fetch ptxas: see build/fetch.log."
  cargo build --release --locked && install -D -t "$kit" "$cargo_dir/release/libmatreduce.so"
}
