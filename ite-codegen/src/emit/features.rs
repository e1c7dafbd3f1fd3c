//! The Cargo features of a large adapter: one for each package, so that nobody has to compile all.

use std::collections::{BTreeMap, BTreeSet};

use ite_core::interface::{Kind, ProtocolId};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::adapter::{Adapter, PREFIX, feature};

/// An adapter of up to this many packages has no features.
const FEW_PACKAGES: usize = 16;

const ALL: &str = "all-packages";

impl<'a> Adapter<'a> {
    /// Makes each package depend on a feature, if there are many.
    pub(super) fn with_features(self) -> Self {
        Adapter { has_features: self.names.packages.len() > FEW_PACKAGES, ..self }
    }

    /// The other packages whose types each package uses.
    fn package_uses(&self) -> BTreeMap<&str, BTreeSet<&'a str>> {
        let interface = self.interface;
        let mut all: BTreeMap<&str, BTreeSet<&str>> =
            self.names.packages.keys().map(|name| (name.as_str(), BTreeSet::new())).collect();
        let messages =
            self.names.modules.iter().flat_map(|module| &module.messages).map(|id| &interface[*id]);
        let fields = messages
            .flat_map(|message| message.fields.iter().map(|field| (&message.package, field.kind)));
        let methods = self.protocols.iter().map(|id| &interface[*id]).flat_map(|protocol| {
            let messages = protocol
                .methods
                .iter()
                .flat_map(|id| [interface[*id].request, interface[*id].reply]);
            messages.map(|id| (&protocol.package, Kind::Message(id)))
        });
        for (user, kind) in fields
            .chain(methods)
            .filter(|(_, kind)| super::messages::provided(interface.kind_name(*kind)).is_none())
        {
            let used = match kind {
                Kind::Message(id) => &interface[id].package,
                Kind::Enum(id) => &interface[id].package,
                Kind::Scalar(_) => continue,
            };
            all.get_mut(user.as_str()).filter(|_| used != user).map(|uses| uses.insert(used));
        }
        all
    }

    /// Brings the features of `Cargo.toml` up to date. `default` starts as what the tools speak, or
    /// as everything, and is the user's from then on.
    pub(super) fn update_features(&self, document: &mut DocumentMut, spoken: &[ProtocolId]) {
        if !self.has_features && !document.contains_key("features") {
            return;
        }
        let Some(table) =
            document.entry("features").or_insert(Item::Table(Table::new())).as_table_like_mut()
        else {
            return;
        };
        let uses = if self.has_features { self.package_uses() } else { BTreeMap::new() };
        let mut wanted: BTreeMap<String, Vec<String>> = uses
            .iter()
            .map(|(name, used)| (feature(name), used.iter().map(|name| feature(name)).collect()))
            .collect();
        wanted.extend(
            self.has_features
                .then(|| (ALL.to_owned(), uses.keys().map(|name| feature(name)).collect())),
        );
        let is_stale =
            |name: &str| (name == ALL || name.starts_with(PREFIX)) && !wanted.contains_key(name);
        let (is_new, names) = (
            !table.contains_key(ALL),
            table.iter().map(|(name, _)| name.to_owned()).collect::<Vec<_>>(),
        );
        for name in names {
            if is_stale(&name) {
                table.remove(&name);
            } else if let Some(list) = table.get_mut(&name).and_then(Item::as_array_mut) {
                list.retain(|entry| !entry.as_str().is_some_and(is_stale));
            }
        }
        let mut needed: BTreeSet<String> =
            spoken.iter().map(|id| feature(&self.interface[*id].package)).collect();
        needed.extend((is_new && needed.is_empty()).then(|| ALL.to_owned()));
        if self.has_features
            && let Some(default) =
                table.entry("default").or_insert(value(Array::new())).as_array_mut()
        {
            needed.retain(|name| {
                default
                    .iter()
                    .all(|entry| entry.as_str() != Some(name) && entry.as_str() != Some(ALL))
            });
            default.extend(needed);
        }
        for (name, list) in &wanted {
            let same = table.get(name).and_then(Item::as_array).is_some_and(|old| {
                old.iter()
                    .map(|entry| entry.as_str())
                    .eq(list.iter().map(|name| Some(name.as_str())))
            });
            if !same {
                table.insert(name, value(Array::from_iter(list)));
            }
        }
    }
}
