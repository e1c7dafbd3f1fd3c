//! What OMG IDL adds to tests: object references, and the types that an `any` can hold.

use ite_core::expr::{Expr, Relation};
use ite_core::interface::omg::Type as OmgType;
use ite_core::interface::packing::{Packing, REFERENCE};
use ite_core::interface::{Kind, MessageId, Method, ProtocolId};
use ite_core::pattern::Pattern;
use ite_core::plan::ToolId;
use ite_core::{Span, Value};

use super::names::best_matches;
use super::{Ast, Lower, Typed};
use crate::syntax::ast::dotted;
use crate::types::Type;

/// A nil reference is unset where it can be, and else has no text.
pub fn nil(id: MessageId, is_nil: bool) -> Pattern {
    let text = Pattern::Compare(
        if is_nil { Relation::Equal } else { Relation::NotEqual },
        Value::from("").into(),
    );
    Pattern::Either(
        [Pattern::Message(id, vec![(0, text)])]
            .into_iter()
            .chain(is_nil.then_some(Pattern::Absent))
            .collect(),
    )
}

impl<'a> Lower<'a> {
    /// The type of a method's reply. Only the operation tells the interface of a reference that is all of it.
    pub(super) fn reply_type(&self, method: &Method) -> Type {
        let (interface, result) = (
            self.interface,
            method.operation.as_ref().and_then(|operation| operation.result.as_ref()),
        );
        match (Type::of_message(interface, method.reply), result.map(|ty| interface.actual(ty))) {
            (Type::Object(id, _), Some(OmgType::Named(name))) => {
                Type::Object(id, interface.protocol_named(name))
            }
            (ty, _) => ty,
        }
    }

    /// The tool that a step on a reference counts for: the one that gave it, or else the only one that could have.
    pub(super) fn home(&mut self, reference: &Typed, span: Span) -> Option<ToolId> {
        let speaks_omg = |at: &usize| {
            self.project.tools[*at]
                .protocols
                .iter()
                .any(|id| self.interface[self.interface[*id].origin.file].omg)
        };
        let home = match (0..self.project.tools.len()).filter(speaks_omg).collect::<Vec<_>>()[..] {
            [only] => reference.home.or(Some(ToolId::new(only))),
            _ => reference.home,
        };
        if home.is_none() {
            self.report(
                self.diagnostic(span, "it is not known which tool this reference is from")
                    .label("say so with `narrow(reference, Module::Interface, tool)`"),
            );
        }
        self.needs.tools.extend(home);
        home
    }

    /// `narrow(o, M::I)`, and `narrow(o, M::I, tool)`
    pub(super) fn narrow(&mut self, arguments: &[Ast<'a>], span: Span) -> Typed {
        let (Some(id), [reference, name, tool @ ..]) =
            (self.interface.message_named(REFERENCE), arguments)
        else {
            return self.error(span, "`narrow` takes a reference and an interface of OMG IDL");
        };
        let (reference, interface) =
            (self.value(reference, &Type::Object(id, None)), self.interface);
        let path = name.as_path().map(|path| dotted(&path)).unwrap_or_default();
        let protocols = (0..interface.protocols.len())
            .map(ProtocolId::new)
            .filter(|id| interface[interface[*id].origin.file].omg);
        let [protocol] = best_matches(protocols.clone(), &path, |id| &interface[id].name)[..]
        else {
            return self.report(
                self.diagnostic(name.span, "expected the name of one interface")
                    .suggest(&path, protocols.map(|id| &interface[id].name)),
            );
        };
        let home = match tool.iter().map(|tool| self.tool(tool)).collect::<Vec<_>>()[..] {
            [] => reference.home,
            [Expr::Literal(Value::Tool(tool))] => Some(tool),
            _ => {
                return self
                    .error(span, "after the interface, `narrow` takes only the name of a tool");
            }
        };
        Typed { ty: Type::Object(id, Some(protocol)), home, origin: span, ..reference }
    }

    /// What the first argument of `any` names: a type of OMG IDL, or else a message.
    pub(super) fn packed_type(&mut self, ast: Ast<'a>) -> Option<Packing> {
        let (interface, path) = (self.interface, ast.as_path().map(|path| dotted(&path)));
        let scoped = best_matches(
            interface.omg.keys().map(String::as_str),
            path.as_deref().unwrap_or(" "),
            |name| name,
        );
        let omg = path.as_deref().filter(|_| interface.files.iter().any(|file| file.omg)).and_then(
            |path| match scoped[..] {
                [only] => interface.packing_named(path).or_else(|| interface.packing_named(only)),
                _ => interface.packing_named(path),
            },
        );
        if omg.is_some() {
            return omg;
        }
        let kind = match path {
            Some(path) => Some(self.declared_type(&path, ast.span)?),
            None => None,
        };
        let Some(Kind::Message(id)) = kind else {
            self.error(ast.span, "expected the name of a message type");
            return None;
        };
        Some(Packing {
            ty: OmgType::Any,
            url: format!("type.googleapis.com/{}", interface[id].name),
            message: id,
            kind: Kind::Message(id),
        })
    }
}
