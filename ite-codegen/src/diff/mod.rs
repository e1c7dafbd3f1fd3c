//! What a change of the IDL does to blocks and to tests.

mod limits;
mod protocols;
mod rename;
mod types;

use std::collections::BTreeSet;

use ite_core::interface::{BlockId, EnumId, MessageId, Origin, ProtocolId};
use ite_core::usage::{Usage, Used};
use ite_core::{Diagnostic, Interface, Source, Span};

pub use rename::rewrite;

/// What a change can break. Later ones are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    Compatible,
    /// A test that uses it has to change.
    Tests,
    /// A tool and an adapter of different versions may misread each other.
    Wire,
}

impl Impact {
    pub fn name(self) -> &'static str {
        ["compatible", "breaks tests", "breaks the wire"][self as usize]
    }
}

pub struct Change {
    /// `added`, `removed`, `renamed`, `retyped` or `changed`.
    pub kind: &'static str,
    /// The full name of what changed.
    pub subject: String,
    pub message: String,
    pub impact: Impact,
    /// In the new IDL.
    pub origin: Option<Origin>,
    /// The new name, if it is certain that tests only need that.
    pub fix: Option<String>,
    /// The steps that it breaks.
    pub steps: Vec<Usage>,
    affects: Affects,
}

/// Which steps a change breaks. Every id is of the old interface.
enum Affects {
    Nothing,
    Blocks(Vec<BlockId>),
    Field(MessageId, u32),
    EnumValue(EnumId, String),
    /// Those steps that are affected by this and that no longer compile.
    IfRefused(Box<Affects>),
    /// Those that send a literal in a field, which the new field refuses.
    Literals(MessageId, u32, Box<ite_core::interface::Field>),
    /// Those that send the message without this field. With no field, all that send it.
    Omitting(MessageId, Option<u32>),
    /// Those whose request or reply holds the message at any depth.
    Carrying(MessageId),
    CarryingEnum(EnumId),
}

struct Differ<'a> {
    old: &'a Interface,
    new: &'a Interface,
    changes: Vec<Change>,
    pending: Vec<(MessageId, MessageId, bool)>,
    seen_messages: BTreeSet<(MessageId, MessageId)>,
    seen_enums: BTreeSet<(EnumId, EnumId)>,
}

/// The changes between two versions of some protocols, and of all the types that they use.
pub fn compare(
    old: &Interface,
    old_protocols: &[ProtocolId],
    new: &Interface,
    new_protocols: &[ProtocolId],
) -> Vec<Change> {
    let mut differ = Differ {
        old,
        new,
        changes: Vec::new(),
        pending: Vec::new(),
        seen_messages: BTreeSet::new(),
        seen_enums: BTreeSet::new(),
    };
    differ.protocols(old_protocols, new_protocols);
    // What is sent goes first, so that a type used both ways has parameters.
    differ.pending.sort_by_key(|(_, _, sent)| *sent);
    while let Some((old, new, sent)) = differ.pending.pop() {
        differ.message(old, new, sent);
    }
    differ.changes.sort_by(|a, b| (b.impact, &a.subject).cmp(&(a.impact, &b.subject)));
    differ.changes
}

impl Differ<'_> {
    /// Whether the second type is the first one's next version, and not just used in its place.
    fn succeeds(&self, before: &str, after: &str) -> bool {
        let has = |interface: &Interface, name: &str| {
            interface
                .messages
                .iter()
                .map(|own| &own.name)
                .chain(interface.enums.iter().map(|own| &own.name))
                .any(|own| own == name)
        };
        before == after || (!has(self.new, before) && !has(self.old, after))
    }

    /// `what` names the subject in the message, and `how` goes on from there.
    fn note(
        &mut self,
        kind: &'static str,
        (what, subject): (&str, String),
        how: &str,
        impact: Impact,
        affects: Affects,
        origin: Option<Origin>,
    ) -> &mut Change {
        let message = format!("{what} `{subject}` {how}");
        self.changes.push_mut(Change {
            kind,
            subject,
            message,
            impact,
            origin,
            fix: None,
            steps: Vec::new(),
            affects,
        })
    }
}

/// The tests of a project, as the old interface and the new one see them.
pub struct Tests<'a> {
    pub sources: &'a [Source],
    /// Under the old interface.
    pub usages: &'a [Usage],
    /// Under the new one.
    pub errors: &'a [Diagnostic],
}

impl Tests<'_> {
    fn is_at(&self, span: Span, error: &Diagnostic) -> bool {
        let source = &self.sources[span.file as usize];
        error.place.as_ref().is_some_and(|place| {
            place.file == source.path && place.line == source.line(span.start as usize)
        })
    }

    /// Fills in each change's steps. Gives the errors that no change accounts for.
    pub fn trace(
        &self,
        changes: &mut [Change],
        old: &Interface,
        new: &Interface,
    ) -> Vec<Diagnostic> {
        let mut carried = std::collections::BTreeMap::new();
        for block in self.usages.iter().filter_map(|usage| {
            if let Used::Block(block) = usage.item { Some(block) } else { None }
        }) {
            let method = &old[old[block].method];
            carried.entry(block).or_insert_with(|| old.reachable([method.request, method.reply]));
        }
        for change in changes.iter_mut() {
            let mut seen = BTreeSet::new();
            let steps = self
                .usages
                .iter()
                .filter(|usage| self.is_affected(&change.affects, usage, &carried, [old, new]));
            change.steps = steps
                .filter(|usage| seen.insert((<[u32; 3]>::from(usage.span), usage.test.clone())))
                .cloned()
                .collect();
            if !change.steps.is_empty() {
                change.impact = change.impact.max(Impact::Tests);
            }
        }
        let steps = changes
            .iter()
            .flat_map(|change| &change.steps)
            .flat_map(|step| step.calls.iter().chain([&step.span]));
        let lines: BTreeSet<_> = steps
            .map(|span| (&self.sources[span.file as usize], span))
            .map(|(source, span)| (&source.path, source.line(span.start as usize)))
            .collect();
        self.errors
            .iter()
            .filter(|error| {
                error.place.as_ref().is_none_or(|place| !lines.contains(&(&place.file, place.line)))
            })
            .cloned()
            .collect()
    }

    fn is_affected(
        &self,
        affects: &Affects,
        usage: &Usage,
        carried: &std::collections::BTreeMap<BlockId, Vec<MessageId>>,
        [old, new]: [&Interface; 2],
    ) -> bool {
        match (affects, &usage.item) {
            (Affects::Blocks(blocks), Used::Block(block)) => blocks.contains(block),
            (Affects::Field(message, index), Used::Field(own, at)) => (message, index) == (own, at),
            (Affects::EnumValue(id, name), Used::EnumValue(own, text)) => (id, name) == (own, text),
            (Affects::IfRefused(inner), _) => {
                self.is_affected(inner, usage, carried, [old, new])
                    && self.errors.iter().any(|error| self.is_at(usage.span, error))
            }
            (Affects::Literals(message, index, field), Used::Literal(own, at, value)) => {
                (message, index) == (own, at) && new.admit_plainly(field, value).is_err()
            }
            (Affects::Omitting(message, index), Used::Message(own, given)) => {
                message == own && index.is_none_or(|index| !given.contains(&index))
            }
            (Affects::Carrying(message), Used::Block(block)) => {
                carried[block].binary_search(message).is_ok()
            }
            (Affects::CarryingEnum(id), Used::Block(block)) => carried[block]
                .iter()
                .flat_map(|id| &old[*id].fields)
                .any(|field| field.kind == ite_core::interface::Kind::Enum(*id)),
            _ => false,
        }
    }
}
