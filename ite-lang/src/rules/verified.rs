//! Verifies a project's plans, apart from those that an editor has had verified before.

use std::hash::BuildHasher;

use ite_core::{Diagnostic, Plan, Span};
use rustc_hash::FxBuildHasher;

use super::{Rule, Verifier};
use crate::Project;
use crate::syntax::{SyntaxTree, ast};

/// The tests that are known to keep every rule, by hashes of all that this depends on but the interface.
#[derive(Default)]
pub struct Verified(rustc_hash::FxHashSet<u64>);

pub fn verify(
    project: &Project,
    trees: &[SyntaxTree],
    tables: &[&String],
    rules: &[Rule],
    (plans, fixture): (&[Plan], Option<&Plan>),
    mut known: Option<&mut Verified>,
) -> Vec<Diagnostic> {
    let text = |span: &Span| &project.files[span.file as usize].source.text[span.range()];
    let shared = trees
        .iter()
        .flat_map(|tree| tree.items.iter().zip(&tree.extents))
        .filter(|(item, _)| !matches!(item, ast::Item::Test(_)));
    let shared = FxBuildHasher
        .hash_one((shared.map(|(_, extent)| text(extent)).collect::<Vec<_>>(), tables));
    let (mut verifier, mut found) = (Verifier::new(project, rules), Vec::new());
    found.extend(fixture.into_iter().flat_map(|plan| verifier.verify(plan, false)));
    for plan in plans {
        let extents = &trees[plan.span.file as usize].extents;
        let key = FxBuildHasher.hash_one((
            shared,
            &plan.name,
            text(&extents[extents.partition_point(|extent| extent.end <= plan.span.start)]),
        ));
        if known.as_ref().is_none_or(|known| !known.0.contains(&key)) {
            let own = verifier.verify(plan, true);
            known.iter_mut().filter(|_| own.is_empty()).for_each(|known| _ = known.0.insert(key));
            found.extend(own);
        }
    }
    if known.is_none() && project.files.iter().all(|file| file.selected) {
        found.extend(verifier.idle_rules());
    }
    found
}
