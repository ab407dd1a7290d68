//! Imports in `src/backend`, and includes in `kernels`, go one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// A module may import only from its own layer and from those before it.
const LAYERS: [&str; 28] = [
    "backend::options",
    "backend::environment",
    "backend::log",
    "backend::float_mode",
    "backend::threads",
    "backend::isa",
    "backend::sieve",
    "backend::staging",
    "backend::cpu",
    "backend::cuda::tuning",
    "backend::cuda::catalog",
    "backend::cuda::params",
    "backend::cuda::numbering",
    "backend::cuda::modules",
    "backend::cuda::plan",
    "backend::cuda::driver",
    "backend::cuda::memory",
    "backend::cuda::loading",
    "backend::cuda::launch",
    "backend::cuda::streaming",
    "backend::cuda::calls",
    "backend::cuda",
    "backend::choice",
    "backend::workspace",
    "backend::reduce",
    "backend::rollback",
    "backend",
    "ffi",
];
/// The files in these may share definitions through their `mod.rs`, so each counts as one module.
const UNITS: [&str; 3] = ["backend::sieve", "backend::cpu", "backend::cuda::params"];
/// The same for the folders of `kernels`.
const KERNEL_LAYERS: [&str; 7] = ["params.h", "core", "exact", "reducers", "blocks", "traversals", "passes"];

#[test]
fn no_kernel_source_includes_from_a_later_layer() {
    let kernels = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    for (layer, name) in KERNEL_LAYERS.iter().enumerate().skip(1) {
        let includes = includes_in(&kernels.join(name));
        assert!(!includes.is_empty(), "the includes of {name} are not being found");
        for included in includes {
            let is_allowed = KERNEL_LAYERS[..=layer].iter().any(|allowed| Path::new(&included).starts_with(allowed));
            assert!(is_allowed, "{name} includes {included}");
        }
    }
}

#[test]
fn no_module_imports_from_a_later_layer() {
    for (from, to) in imports() {
        assert!(layer(&to) <= layer(&from), "{from} imports {to}");
    }
}

/// Shared code stands before both in [`LAYERS`], so neither can reach the other through it.
#[test]
fn the_back_ends_do_not_import_each_other() {
    for (from, to) in imports() {
        assert!(!(is_within(&from, "backend::cuda") && is_within(&to, "backend::cpu")), "{from} imports {to}");
    }
}

#[test]
fn imports_form_no_circle() {
    let mut imports = imports();
    // An import of a module that imports nothing more is on no circle.
    while let Some(last) = imports.iter().find(|(_, to)| imports.iter().all(|(from, _)| from != to)).cloned() {
        imports.remove(&last);
    }
    assert!(imports.is_empty(), "these lie on a circle, or lead to one: {imports:#?}");
}

/// The project's own headers that a file includes, or any file within a folder.
fn includes_in(path: &Path) -> Vec<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| includes_in(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"')).map(String::from).collect()
}

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// `None` for what lies below all of `src/backend`, such as `problem`.
fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| is_within(module, layer))
}

/// Each module of `src/backend` with each other module that it names, in a `use` or in a path.
fn imports() -> BTreeSet<(String, String)> {
    let mut files = BTreeMap::new();
    parse_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut files);
    let module_of = |path: &[String]| {
        let file =
            (1..=path.len()).rev().map(|len| &path[..len]).find(|prefix| files.contains_key(*prefix))?.join("::");
        Some(UNITS.into_iter().find(|unit| is_within(&file, unit)).map_or(file, String::from))
    };
    let mut imports = BTreeSet::new();
    for (module, file) in files.iter().filter(|(module, _)| module[0] == "backend") {
        let mut paths = Paths { module: module.clone(), found: Vec::new() };
        paths.visit_file(file);
        let from = module_of(module).unwrap();
        let named = paths.found.iter().filter_map(|path| module_of(path));
        imports.extend(named.filter(|to| *to != from).map(|to| (from.clone(), to)));
    }
    assert!(imports.contains(&("backend::reduce".into(), "backend::cpu".into())), "imports are not being found");
    imports
}

fn parse_folder(folder: &Path, module: &[String], files: &mut BTreeMap<Vec<String>, syn::File>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = if name == "mod" { module.to_vec() } else { [module, &[name.into()]].concat() };
        if path.is_dir() {
            parse_folder(&path, &inner, files);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.insert(inner, syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
        }
    }
}

/// Collects a file's paths, each from the crate's root.
struct Paths {
    module: Vec<String>,
    found: Vec<Vec<String>>,
}

impl Paths {
    fn add_tree(&mut self, path: Vec<String>, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(syn::UsePath { ident, tree, .. }) => self.add_tree(followed(path, ident), tree),
            syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                self.found.push(followed(path, ident));
            }
            syn::UseTree::Glob(_) => self.found.push(path),
            syn::UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(path.clone(), tree)),
        }
    }
}

fn followed(mut path: Vec<String>, segment: &syn::Ident) -> Vec<String> {
    match segment.to_string().as_str() {
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" => {}
        name => path.push(name.into()),
    }
    path
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(self.module.clone(), &item.tree);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module.push(item.ident.to_string());
        visit::visit_item_mod(self, item);
        self.module.pop();
    }

    /// A single segment names something in scope, or is the `super` of `pub(super)`.
    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.found.push(path.segments.iter().map(|segment| &segment.ident).fold(self.module.clone(), followed));
        }
        visit::visit_path(self, path);
    }
}
