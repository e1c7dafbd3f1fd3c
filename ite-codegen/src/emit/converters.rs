//! The trait for the converters that make a package's messages of strings.

use askama::Template;
use ite_core::interface::Kind;

use super::names::{Case, ModuleId, allocate};
use super::{Adapter, render};

/// A converter's name and function, and its message as Rust and as the IDL spell it.
type Converter<'a> = (&'a str, String, String, &'a str);

macro_rules! item {
    ($name:ident, $path:literal) => {
        #[derive(Template)]
        #[template(path = $path, escape = "none")]
        struct $name<'a> {
            /// The trait's name.
            own: &'a str,
            converters: &'a [Converter<'a>],
        }
    };
}
item!(Trait, "converters.rs.j2");
item!(Binder, "convert_with.rs.j2");

impl Adapter<'_> {
    pub(super) fn converter_items(&self, module: ModuleId) -> Vec<String> {
        let interface = self.interface;
        let all = self
            .converters
            .iter()
            .filter(|(id, _)| self.names.packages.get(&interface[*id].package) == Some(&module));
        let mut all: Vec<_> = all.map(|&(id, name)| (name, &interface[id].name, id)).collect();
        if all.is_empty() {
            return Vec::new();
        }
        all.sort();
        let functions =
            allocate(&all.iter().map(|(name, ..)| *name).collect::<Vec<_>>(), Case::Snake, &[]);
        let converters = all.iter().zip(functions).map(|(&(name, message, id), function)| {
            (name, function, self.rust_type(Kind::Message(id), module), message.as_str())
        });
        let converters = &converters.collect::<Vec<_>>();
        let inside = &self.names.modules[module];
        let types = inside
            .messages
            .iter()
            .map(|id| Kind::Message(*id))
            .chain(inside.enums.iter().map(|id| Kind::Enum(*id)));
        let own = &allocate(
            &["Converters"],
            Case::Camel,
            &types.map(|kind| self.names.type_name(kind)).collect::<Vec<_>>(),
        )[0];
        vec![render(&Trait { own, converters }), render(&Binder { own, converters })]
    }
}
