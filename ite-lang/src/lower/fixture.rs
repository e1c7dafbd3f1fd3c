//! `setup` and `teardown`, which make one plan. Tests read its variables as constants.

use ite_core::Plan;
use ite_core::expr::Expr;
use ite_core::plan::{Op, ToolId};

use super::{Lower, Typed};
use crate::syntax::ast::{Body, Item};
use crate::types::Type;

impl<'a> Lower<'a> {
    pub(super) fn fixture(&mut self, items: impl Iterator<Item = &'a Item<'a>>) -> Option<Plan> {
        let mut parts = [None, None];
        for item in items {
            let Item::Fixture(name, body) = item else { continue };
            if let Some((first, _)) =
                parts[usize::from(name.text == "teardown")].replace((name.span, body))
            {
                let error = self
                    .diagnostic(name.span, format!("the project has a `{}` already", name.text));
                self.report(error.note(format!(
                    "it is at {}; call a macro there for what this one does",
                    self.locate(first)
                )));
            }
        }
        let ([setup, teardown], span) =
            (parts.map(|part| part.map(|(_, body)| body)), parts[0].or(parts[1])?.0);
        (self.failures, self.graph.plan.name, self.graph.plan.span) = (0, "setup".to_owned(), span);
        Some(self.framed([None, None, teardown], span, |this| {
            let mark = this.variables.enter();
            setup.into_iter().for_each(|body: &'a Body<'a>| {
                this.with_labels(body, |this| this.statements(body))
            });
            this.graph.emit(Op::Settle, span);
            for (name, value) in this.variables.since(mark) {
                if let (Expr::Slot(slot), false) =
                    (&value.expr, matches!(value.ty, Type::Stream(_)))
                {
                    this.graph.note_read(*slot, value.origin);
                    let id = this.constants.add(value.expr.clone());
                    let tools: Vec<ToolId> = if matches!(value.ty, Type::Tool(_)) {
                        this.needs.tools.clone()
                    } else {
                        Vec::new()
                    };
                    if this.names.constants.contains_key(name)
                        || this.names.tools.contains_key(name)
                    {
                        this.error(
                            span,
                            format!("its variable `{name}` has the name of a constant or a tool"),
                        );
                    }
                    this.shared.insert(name, (Typed { expr: Expr::Constant(id), ..value }, tools));
                }
            }
            Op::Suspend
        }))
    }

    /// A variable of `setup`.
    pub(super) fn shared_variable(&mut self, name: &str, span: ite_core::Span) -> Option<Typed> {
        let (value, tools) = self.shared.get(name)?;
        self.needs.tools.extend(tools);
        Some(Typed { origin: span, ..value.clone() })
    }
}
