//! Where a generated crate gets `ite-runtime` from: from wherever this program came from.

use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, InlineTable, Value};

use crate::files;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CRATES_IO: [&str; 2] =
    ["registry+https://github.com/rust-lang/crates.io-index", "sparse+https://index.crates.io/"];

/// The keys that say where the dependency is, for a crate in `out`.
pub fn runtime(out: &Path) -> InlineTable {
    installed_from()
        .and_then(|source| remote(&source))
        .or_else(|| local(out))
        .unwrap_or_else(released)
}

fn released() -> InlineTable {
    InlineTable::from_iter([("version", format!("={VERSION}"))])
}

/// The source that `cargo install` has noted beside the program's folder.
fn installed_from() -> Option<String> {
    let program = std::env::current_exe().ok()?;
    let notes: DocumentMut =
        std::fs::read_to_string(program.parent()?.with_file_name(".crates.toml"))
            .ok()?
            .parse()
            .ok()?;
    let start = format!("ite-coordinator {VERSION} (");
    notes
        .get("v1")?
        .as_table()?
        .iter()
        .find_map(|(key, _)| Some(key.strip_prefix(&start)?.strip_suffix(')')?.to_owned()))
}

/// Nothing for a path.
fn remote(source: &str) -> Option<InlineTable> {
    match source.split_once('+')? {
        _ if CRATES_IO.contains(&source) => Some(released()),
        ("git", address) => {
            let (address, commit) = address.rsplit_once('#')?;
            Some(InlineTable::from_iter([
                ("git", without_login(address.split('?').next()?)),
                ("rev", commit.to_owned()),
            ]))
        }
        ("registry" | "sparse", _) => {
            let mut keys = released();
            keys.insert(
                "registry-index",
                without_login(source.trim_start_matches("registry+")).into(),
            );
            Some(keys)
        }
        _ => None,
    }
}

/// Over HTTP, what stands before the host may be a token.
fn without_login(address: &str) -> String {
    match address.split_once("://") {
        Some((scheme, rest)) if scheme.contains("http") => {
            let host =
                rest[..rest.find('/').unwrap_or(rest.len())].rfind('@').map_or(0, |at| at + 1);
            format!("{scheme}://{}", &rest[host..])
        }
        _ => address.to_owned(),
    }
}

/// The sources that this program was built from, if they are still there.
fn local(out: &Path) -> Option<InlineTable> {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    let runtime =
        Some(sibling(own, "ite-codegen", "ite-runtime")).filter(|folder| folder.is_dir())?;
    let path =
        if out.starts_with(own.parent()?) { files::relative(&runtime, out).ok()? } else { runtime };
    Some(InlineTable::from_iter([("path", path.to_string_lossy().as_ref())]))
}

/// The folder of the crate `other`, beside that of `own`. An unpacked package has its version in its name.
pub fn sibling(folder: &Path, own: &str, other: &str) -> PathBuf {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    folder.with_file_name(format!("{other}{}", name.strip_prefix(own).unwrap_or("")))
}

/// An unpacked package names the others by version alone. So if the runtime is one, this leads Cargo to the crate `name` beside it.
pub fn patch(manifest: &mut DocumentMut, out: &Path, name: &str) {
    let Some(runtime) =
        manifest["dependencies"]["ite-runtime"].get("path").and_then(|path| path.as_str())
    else {
        return;
    };
    if out.join(runtime).join("Cargo.toml.orig").is_file() {
        let path = sibling(runtime.as_ref(), "ite-runtime", name);
        let mut implicit = toml_edit::Table::new();
        implicit.set_implicit(true);
        let patches =
            manifest["patch"].or_insert(implicit.into())["crates-io"].or_insert(toml_edit::table());
        patches[name] =
            Value::from(InlineTable::from_iter([("path", path.to_string_lossy().as_ref())])).into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_of_cargo_becomes_a_dependency_without_its_login() {
        let keys = |source| remote(source).map(|keys| keys.to_string());
        assert_eq!(
            keys("git+https://me:t0k@git.test/a@b/ite?branch=x#abc").unwrap(),
            r#"{ git = "https://git.test/a@b/ite", rev = "abc" }"#
        );
        assert_eq!(
            keys("git+ssh://git@git.test/ite#abc").unwrap(),
            r#"{ git = "ssh://git@git.test/ite", rev = "abc" }"#
        );
        assert_eq!(keys(CRATES_IO[0]).unwrap(), format!("{{ version = \"={VERSION}\" }}"));
        assert!(
            keys("sparse+https://crates.test/")
                .unwrap()
                .ends_with(r#"registry-index = "sparse+https://crates.test/" }"#)
        );
        assert_eq!(keys("path+file:///ite"), None);
    }
}
