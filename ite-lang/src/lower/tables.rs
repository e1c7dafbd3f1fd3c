//! `table("rows.csv")`: a list of records whose entries are cells.

use ite_core::{Span, Value};

use super::{Ast, Lower, Typed};
use crate::syntax::ast::Name;
use crate::table::{self, column_name};
use crate::types::Type;

/// A row holds where it is from under this key, which no column has.
const ORIGIN: &str = "";

/// A row's number among the rows, its place, and the place of its header.
pub fn origin(row: &Value) -> Option<(i128, &str, &str)> {
    match row.entry(&ORIGIN.into())? {
        Value::List(parts)
            if let [Value::Int(number), Value::Str(place), Value::Str(header)] = &parts[..] =>
        {
            Some((*number, place, header))
        }
        _ => None,
    }
}

impl<'a> Lower<'a> {
    pub(super) fn table(&mut self, path: Ast<'a>, span: Span) -> Typed {
        let Some(Value::Str(name)) = self.value(path, &Type::String).expr.literal().cloned() else {
            return self.error(path.span, "a table's file has to be known before the run");
        };
        let key = (span.file, name.to_string());
        if let Some(known) = self.tables.get(&key) {
            return Typed { origin: span, ..known.1.clone() };
        }
        let Some(read) = self.project.read_beside else {
            return self.error(span, "no file can be read here");
        };
        let source = match read(self.source(span), &name) {
            Ok(source) => source,
            Err(error) => return self.error(path.span, error.message.clone()),
        };
        let table = match table::read(&source) {
            Ok(table) if table.rows.is_empty() => {
                return self.error(
                    span,
                    format!(
                        "{} has no row below its header on line {}",
                        source.path, table.header_line
                    ),
                );
            }
            Ok(table) => table,
            Err(error) if error.place.is_none() => return self.error(span, error.message.clone()),
            Err(mut error) => {
                // The row may hold a secret.
                error
                    .place
                    .iter_mut()
                    .for_each(|place| (place.text, place.marked) = (String::new(), 0..0));
                return self
                    .report(error.note(format!("the table is read at {}", self.locate(span))));
            }
        };
        let place = |line: u32| Value::from(format!("{}:{line}", source.path));
        let (header, keys) = (
            place(table.header_line),
            table.columns.iter().map(|name| Value::from(name.as_str())).collect::<Vec<_>>(),
        );
        let rows = (1..).zip(table.rows).map(|(number, row)| {
            let origin = Value::list(vec![Value::Int(number), place(row.line), header.clone()]);
            Value::map(
                keys.iter()
                    .cloned()
                    .zip(row.cells.into_iter().map(Value::from))
                    .chain([(ORIGIN.into(), origin)])
                    .collect(),
            )
        });
        let mut columns: Vec<String> =
            table.columns.into_iter().filter(|name| !name.is_empty()).collect();
        columns.sort();
        let rows =
            Typed::new(Value::list(rows.collect()), Type::list(Type::Row(columns.into())), span);
        self.tables.insert(key, (source, rows.clone()));
        rows
    }

    /// The key of a column, however its name is cased and spaced.
    pub(super) fn column(&mut self, row: &Typed, columns: &[String], name: Name) -> Option<Value> {
        let bare = |text: &str| column_name(text).replace('_', "");
        let found = columns
            .iter()
            .find(|own| **own == column_name(name.text))
            .or(columns.iter().find(|own| bare(own) == bare(name.text)));
        if found.is_none() {
            let mut error = self
                .diagnostic(name.span, format!("the table has no column `{}`", name.text))
                .suggest(name.text, columns);
            error.notes.extend(
                row.expr
                    .literal()
                    .and_then(origin)
                    .map(|(.., header)| format!("its header is taken to be {header}")),
            );
            self.report(error);
        }
        found.map(|key| key.as_str().into())
    }
}
