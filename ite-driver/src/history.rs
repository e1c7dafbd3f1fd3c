//! A project as it was at a Git revision.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use ite_codegen::project::{MANIFEST, Project};
use ite_core::{Diagnostic, Diagnostics};
use tempfile::TempDir;

pub struct Earlier {
    pub project: Project,
    /// Holds the project's files.
    pub folder: TempDir,
}

fn git(folder: &Path, arguments: &[&str], input: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
    let failed = |cause: &dyn std::fmt::Display| {
        Diagnostic::error(format!("git {} failed: {cause}", arguments[0]))
    };
    let mut git = Command::new("git");
    git.args(arguments)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut git = git.spawn().map_err(|error| failed(&error))?;
    let feeder =
        git.stdin.take().map(|mut stdin| std::thread::spawn(move || stdin.write_all(&input)));
    let output = git.wait_with_output().map_err(|error| failed(&error))?;
    drop(feeder.map(std::thread::JoinHandle::join));
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failed(&String::from_utf8_lossy(&output.stderr).trim()))
    }
}

/// Copies the repository's IDL at `revision` to a temporary folder, and opens the project there.
pub fn at_revision(project: &Project, revision: &str) -> Result<Earlier, Diagnostics> {
    let root = &project.settings.root;
    let line = |bytes: Vec<u8>| bytes.strip_suffix(b"\n").unwrap_or(&bytes).to_vec();
    let prefix = line(git(root, &["rev-parse", "--show-prefix"], Vec::new())?);
    let tree = git(
        root,
        &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{tree}}")],
        Vec::new(),
    );
    let tree =
        String::from_utf8_lossy(&line(tree.map_err(|_| {
            Diagnostic::error(format!("the repository has no revision `{revision}`"))
        })?))
        .into_owned();
    let listing = git(root, &["ls-tree", "-r", "-z", "--full-tree", &tree], Vec::new())?;

    let own = project.idl.files.iter().filter_map(|path| path.extension());
    let extensions: BTreeSet<&OsStr> =
        ["proto", "idl", "pidl", "h", "binpb"].map(OsStr::new).into_iter().chain(own).collect();
    let entries = listing.split(|byte| *byte == 0).filter_map(|entry| {
        let (head, path) = entry.split_at(entry.iter().position(|byte| *byte == b'\t')?);
        let (path, is_link) =
            (Path::new(OsStr::from_bytes(&path[1..])), head.starts_with(b"120000"));
        let wanted = is_link
            || path.ends_with(MANIFEST)
            || path.extension().is_some_and(|own| extensions.contains(own));
        let inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        (wanted && inside && !head.starts_with(b"160000")).then_some((
            is_link,
            path,
            head.rsplit(|byte| *byte == b' ').next()?,
        ))
    });
    // Links come last, so that no file is written through one.
    let entries: Vec<_> = entries.collect::<BTreeSet<_>>().into_iter().collect();
    let contents = git(
        root,
        &["cat-file", "--batch"],
        entries.iter().flat_map(|(_, _, object)| [*object, b"\n"].concat()).collect(),
    )?;
    let unpack = || {
        let (folder, mut contents) = (TempDir::with_prefix("ite-")?, &contents[..]);
        for (_, path, _) in &entries {
            fs::create_dir_all(folder.path().join(path).parent().unwrap_or(folder.path()))?;
        }
        for (is_link, path, _) in &entries {
            let (mut header, mut content) = (String::new(), Vec::new());
            contents.read_line(&mut header)?;
            let size: u64 = header
                .trim_end()
                .rsplit(' ')
                .next()
                .and_then(|size| size.parse().ok())
                .ok_or_else(|| std::io::Error::other(header.clone()))?;
            (&mut contents).take(size + 1).read_to_end(&mut content)?;
            content.pop();
            match is_link {
                true => std::os::unix::fs::symlink(
                    OsStr::from_bytes(&content),
                    folder.path().join(path),
                )?,
                false => fs::write(folder.path().join(path), content)?,
            }
        }
        Ok::<_, std::io::Error>(folder)
    };
    let folder = unpack()
        .map_err(|error| Diagnostic::error(format!("cannot unpack `{revision}`: {error}")))?;
    let then: PathBuf = folder.path().join(OsStr::from_bytes(&prefix));
    // The IDL may be older than the project.
    if !then.join(MANIFEST).exists() {
        ite_codegen::files::write(
            &then.join(MANIFEST),
            &ite_codegen::files::read(&root.join(MANIFEST))?,
        )?;
    }
    let mut earlier = Project::open_beside(&then, root)?;
    earlier.use_stored_snapshot()?;
    Ok(Earlier { project: earlier, folder })
}
