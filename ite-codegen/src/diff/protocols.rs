//! Changes to protocols, methods and blocks.

use ite_core::Interface;
use ite_core::interface::{Block, BlockId, Method, MethodId, Protocol, ProtocolId};

use ite_core::time::format_duration;

use super::{Affects, Differ, Impact};

/// Pairs items by name. What is left over pairs up where `alike` leaves no choice.
/// Gives the pairs, the removed items and the added ones.
pub fn pair<T: Copy + PartialEq>(
    old: &[T],
    new: &[T],
    same: impl Fn(T, T) -> bool,
    alike: impl Fn(T, T) -> bool,
) -> (Vec<(T, T)>, Vec<T>, Vec<T>) {
    let (mut pairs, mut removed, mut added) = (Vec::new(), Vec::new(), new.to_vec());
    for &a in old {
        match added.iter().position(|&b| same(a, b)) {
            Some(at) => pairs.push((a, added.remove(at))),
            None => removed.push(a),
        }
    }
    for a in removed.clone() {
        if let [b] = added.iter().copied().filter(|&b| alike(a, b)).collect::<Vec<_>>()[..]
            && removed.iter().filter(|&&other| alike(other, b)).count() == 1
        {
            pairs.push((a, b));
            removed.retain(|other| *other != a);
            added.retain(|other| *other != b);
        }
    }
    (pairs, removed, added)
}

fn streams(method: &Method) -> &'static str {
    ["unary", "a server stream", "a client stream", "a stream both ways"]
        [usize::from(method.client_streams) * 2 + usize::from(method.server_streams)]
}

/// A method's messages, field by field, because a made-up one changes its name with its method.
fn outline(interface: &Interface, method: &Method) -> Vec<String> {
    let message = |id: ite_core::interface::MessageId| match method.operation.is_some()
        || interface[id].short_name().contains(&method.name)
    {
        true => interface[id]
            .fields
            .iter()
            .map(|field| format!("{} {};", field.number, field.name))
            .collect(),
        false => interface[id].name.clone(),
    };
    vec![message(method.request), message(method.reply), streams(method).to_owned()]
}

impl Differ<'_> {
    pub(super) fn protocols(&mut self, old_ids: &[ProtocolId], new_ids: &[ProtocolId]) {
        let (old, new) = (self.old, self.new);
        let methods = |interface: &Interface, id: ProtocolId| {
            interface[id].methods.iter().map(|id| interface[*id].name.clone()).collect::<Vec<_>>()
        };
        let (pairs, removed, added) = pair(
            old_ids,
            new_ids,
            |a, b| old[a].name == new[b].name,
            |a, b| methods(old, a) == methods(new, b),
        );
        for protocol in removed.into_iter().map(|id| &old[id]) {
            self.note(
                "removed",
                ("protocol", protocol.name.clone()),
                "is removed",
                Impact::Wire,
                Affects::Blocks(protocol.blocks.clone()),
                None,
            );
        }
        for protocol in added.into_iter().map(|id| &new[id]) {
            self.note(
                "added",
                ("protocol", protocol.name.clone()),
                "is added",
                Impact::Compatible,
                Affects::Nothing,
                Some(protocol.origin),
            );
        }
        for (before, after) in pairs.into_iter().map(|(a, b)| (&old[a], &new[b])) {
            if before.name != after.name {
                let (how, affects) = (
                    format!("is renamed to `{}`", after.name),
                    Affects::Blocks(before.blocks.clone()),
                );
                self.note(
                    "renamed",
                    ("protocol", before.name.clone()),
                    &how,
                    Impact::Wire,
                    affects,
                    Some(after.origin),
                );
            }
            self.methods(before, after);
        }
    }

    fn methods(&mut self, before: &Protocol, after: &Protocol) {
        let (old, new) = (self.old, self.new);
        let blocks = |interface: &Interface,
                      protocol: &Protocol,
                      method: MethodId|
         -> Vec<BlockId> {
            protocol.blocks.iter().copied().filter(|id| interface[*id].method == method).collect()
        };
        let named = |name: &str| ("block", format!("{}.{name}", before.name));
        let (pairs, removed, added) = pair(
            &before.methods,
            &after.methods,
            |a, b| old[a].name == new[b].name,
            |a, b| outline(old, &old[a]) == outline(new, &new[b]),
        );
        for id in removed.into_iter().flat_map(|id| blocks(old, before, id)) {
            self.note(
                "removed",
                named(&old[id].name),
                "is removed",
                Impact::Wire,
                Affects::Blocks(vec![id]),
                None,
            );
        }
        for block in added.into_iter().flat_map(|id| blocks(new, after, id)).map(|id| &new[id]) {
            self.note(
                "added",
                named(&block.name),
                "is added",
                Impact::Compatible,
                Affects::Nothing,
                Some(block.origin),
            );
        }
        for (a, b) in pairs {
            let (was, is, (own, others)) =
                (&old[a], &new[b], (blocks(old, before, a), blocks(new, after, b)));
            let mut note = |kind, how: String, affects| {
                self.note(kind, named(&was.name), &how, Impact::Wire, affects, Some(is.origin));
            };
            if was.name != is.name {
                note(
                    "renamed",
                    format!("is renamed to `{}`", is.name),
                    Affects::Blocks(own.clone()),
                );
            }
            if streams(was) != streams(is) {
                note(
                    "retyped",
                    format!("is {}, and was {}", streams(is), streams(was)),
                    Affects::Blocks(own.clone()),
                );
            }
            for (side, was_id, is_id) in
                [("request", was.request, is.request), ("reply", was.reply, is.reply)]
            {
                let (old_name, new_name) = (&old[was_id].name, &new[is_id].name);
                let plain = [&old[was_id], &new[is_id]]
                    .iter()
                    .any(|message| message.well_known.is_some() && !message.fields.is_empty());
                // A message whose name ite made up is only its fields.
                let declared = !old[was.origin.file].is_mapped() || (plain && side == "reply");
                if old_name != new_name && was.name == is.name && declared {
                    let steps = Affects::Blocks(own.clone());
                    note(
                        "retyped",
                        format!("has the {side} `{new_name}`, and had `{old_name}`"),
                        if plain { steps } else { Affects::IfRefused(Box::new(steps)) },
                    );
                }
            }
            if was.timeout != is.timeout {
                let [then, now] = [was.timeout, is.timeout].map(|own| {
                    own.map_or("the usual one".to_owned(), |nanos| format_duration(nanos.into()))
                });
                let longer = was.timeout.zip(is.timeout).is_some_and(|(was, is)| was < is);
                let (how, impact) = (
                    format!("has as its timeout {now}, and had {then}"),
                    if longer { Impact::Compatible } else { Impact::Tests },
                );
                self.note(
                    "changed",
                    named(&was.name),
                    &how,
                    impact,
                    Affects::Nothing,
                    Some(is.origin),
                );
            }
            let [raised, raises] = [was, is]
                .map(|method| method.operation.as_ref().map_or(&[][..], |own| &own.raises));
            for name in raised.iter().filter(|name| !raises.contains(name)) {
                let affects = Affects::IfRefused(Box::new(Affects::Blocks(own.clone())));
                self.note(
                    "changed",
                    named(&was.name),
                    &format!("no longer raises `{name}`"),
                    Impact::Tests,
                    affects,
                    Some(is.origin),
                );
            }
            for name in raises.iter().filter(|name| !raised.contains(name)) {
                self.note(
                    "changed",
                    named(&was.name),
                    &format!("now raises `{name}`"),
                    Impact::Compatible,
                    Affects::Nothing,
                    Some(is.origin),
                );
            }
            self.pending.extend([(was.request, is.request, true), (was.reply, is.reply, false)]);
            if was.name == is.name {
                self.blocks(&before.name, &own, &others);
            }
        }
    }

    /// The blocks of one method, which annotations may have changed.
    fn blocks(&mut self, protocol: &str, own: &[BlockId], others: &[BlockId]) {
        let (old, new) = (self.old, self.new);
        let named = |block: &Block| ("block", format!("{protocol}.{}", block.name));
        let alike =
            |a: BlockId, b: BlockId| old[a].function().is_some() && new[b].function().is_some();
        let (pairs, removed, added) = pair(own, others, |a, b| old[a].name == new[b].name, alike);
        for id in removed {
            self.note(
                "removed",
                named(&old[id]),
                "is removed, though its method is not",
                Impact::Tests,
                Affects::Blocks(vec![id]),
                None,
            );
        }
        for block in added.into_iter().map(|id| &new[id]) {
            self.note(
                "added",
                named(block),
                "is added",
                Impact::Compatible,
                Affects::Nothing,
                Some(block.origin),
            );
        }
        for (id, was, is) in pairs.into_iter().map(|(a, b)| (a, &old[a], &new[b])) {
            let how = if was.name != is.name {
                Some(("renamed", format!("is renamed to `{}`", is.name)))
            } else if was.is_check() != is.is_check() {
                Some((
                    "retyped",
                    format!("is {} a check", if is.is_check() { "now" } else { "no longer" }),
                ))
            } else {
                (is.needs_comparison() && !was.needs_comparison())
                    .then(|| ("changed", "now needs a comparison written in Rust".to_owned()))
            };
            if let Some((kind, how)) = how {
                self.note(
                    kind,
                    named(was),
                    &how,
                    Impact::Tests,
                    Affects::Blocks(vec![id]),
                    Some(is.origin),
                );
            }
            self.pending.extend(
                was.function().zip(is.function()).map(|(a, b)| (a.reference, b.reference, true)),
            );
        }
    }
}
