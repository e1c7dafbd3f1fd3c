//! The metadata of requests, and that of replies.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use ite_core::config::{COMMAND_KEY, SYSTEM_INTERFACE_KEY};
use ite_core::expr::{Expr, Input, Slot};
use ite_core::plan::{Op, ToolId};
use ite_core::{Event, Plan, Suite, Value};

use super::machine::{Flow, Machine};
use crate::channel::{Channel, DEFAULT_TIMEOUT};

/// The environment variables whose values may flow into a test's request metadata.
pub fn variables_sent<'a>(suite: &'a Suite, plan: &'a Plan) -> BTreeSet<&'a str> {
    let maps = plan.nodes.iter().flat_map(|node| match &node.op {
        Op::Use(parts) => &parts[1..],
        op => op.step().map_or(&[][..], |step| &step.metadata),
    });
    // Each with whether its slots are those of `setup`.
    let (mut open, mut seen, mut names) =
        (maps.map(|map| (map, false)).collect::<Vec<_>>(), HashSet::new(), BTreeSet::new());
    while let Some((expr, in_setup)) = open.pop() {
        match expr {
            _ if !seen.insert(std::ptr::from_ref(expr)) => {}
            Expr::Input(Input::Env(name)) => drop(names.insert(name.as_str())),
            Expr::Constant(id) => open.push((&suite.constants[id.index()], true)),
            Expr::Slot(slot) => {
                let nodes = &suite.fixture.as_ref().filter(|_| in_setup).unwrap_or(plan).nodes;
                let lists = nodes.iter().filter_map(|node| match node.op {
                    Op::Iterate { over, element, .. } if element == Some(*slot) => Some(over),
                    _ => None,
                });
                let sources: Vec<Slot> = lists.chain([*slot]).collect();
                open.extend(nodes.iter().filter_map(|node| match &node.op {
                    Op::Set(own, value) if sources.contains(own) => Some((value, in_setup)),
                    _ => None,
                }));
            }
            _ => open.extend(expr.operands().into_iter().map(|operand| (operand, in_setup))),
        }
    }
    names
}

impl Machine<'_> {
    pub fn tool(&self, target: &Expr) -> Flow<ToolId> {
        match self.scope().eval(target)? {
            Value::Tool(tool) => Ok(tool),
            _ => Err("this is no tool".to_owned().into()),
        }
    }

    fn entries(&self, map: &Expr) -> Flow<Vec<(String, Value)>> {
        let Value::Map(entries) = self.scope().eval(map)? else { return Ok(Vec::new()) };
        entries
            .iter()
            .map(|(key, value)| Ok((self.scope().text(key)?.to_ascii_lowercase(), value.clone())))
            .collect()
    }

    pub fn use_metadata(&self, [tool, map]: &[Expr; 2]) -> Flow<()> {
        let (tool, mut defaults) = (self.tool(tool)?, self.test.defaults.borrow_mut());
        for (key, value) in self.entries(map)? {
            defaults.retain(|(other, own, _)| (*other, own) != (tool, &key));
            defaults.push((tool, key, value));
        }
        Ok(())
    }

    /// Adds what `use` and the step itself give to the metadata of `ite.toml`, and records that.
    pub fn add_metadata(&self, mut channel: Channel, tool: ToolId, maps: &[Expr]) -> Flow<Channel> {
        let defaults = self.test.defaults.borrow();
        if defaults.is_empty() && maps.is_empty() {
            return Ok(channel);
        }
        let mut entries: Vec<_> = defaults
            .iter()
            .filter(|(own, ..)| *own == tool)
            .map(|(_, key, value)| (key.clone(), value.clone()))
            .collect();
        for map in maps {
            entries.extend(self.entries(map)?);
        }
        let mut recorded: Vec<(String, Option<String>)> = Vec::new();
        for (key, value) in entries {
            channel = channel.with_metadata(&key, value.as_bytes().unwrap_or_default())?;
            let is_shown = self.context.job.settings.options.record_metadata
                || [COMMAND_KEY, SYSTEM_INTERFACE_KEY].contains(&&*key);
            recorded.retain(|(own, _)| *own != key);
            recorded.push((key, is_shown.then(|| self.show(&value))));
        }
        recorded.iter_mut().for_each(|(key, _)| self.secrets().mask_text(key));
        if !recorded.is_empty() {
            self.record(&Event::Metadata { node: self.at, entries: recorded });
        }
        Ok(channel)
    }

    pub async fn read_envelope(&mut self, of: Slot, trailers: bool) -> Flow<Value> {
        let Value::Stream(index) = self.slots[of.index()] else {
            return match self.saved(of).1 {
                Value::List(parts) => Ok(parts[usize::from(trailers)].clone()),
                _ => Err("this variable holds no answer of a call, so it has no metadata"
                    .to_owned()
                    .into()),
            };
        };
        let (index, deadline) = (index as usize, Instant::now() + DEFAULT_TIMEOUT);
        let envelope = self.stream(index).envelope.clone().unwrap_or_default();
        if trailers && !self.stream(index).has_ended() {
            return Err("the stream has no trailers before a step has seen its end"
                .to_owned()
                .into());
        }
        // Headers come before the first message, but do not announce themselves.
        while !envelope.has_headers() && Instant::now() < deadline {
            if self
                .peek(index, Instant::now() + std::time::Duration::from_millis(2))
                .await?
                .is_some()
                || self.stream(index).is_gone()
            {
                break;
            }
        }
        Ok(envelope.part(trailers))
    }
}
