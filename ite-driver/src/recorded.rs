//! The words of an alphabet that runs and tests hold.

use std::collections::BTreeSet;
use std::io::{self, BufReader};
use std::path::Path;

use ite_codegen::files;
use ite_core::model::Alphabet;
use ite_core::plan::{NodeId, Op, Payload};
use ite_core::{Diagnostic, Event, Suite, Value};
use ite_models::Word;

fn input(
    suite: &Suite,
    alphabet: &Alphabet,
    tool: &str,
    block: &str,
    request: &[u8],
) -> Option<usize> {
    alphabet.inputs.iter().position(|input| {
        input.request.as_deref() == Some(request)
            && input.call.is_some_and(|(own, id)| {
                suite.tools[own.index()].name == tool && suite.interface[id].name == block
            })
    })
}

/// For each test of a run log, its calls that are inputs.
pub fn in_run(suite: &Suite, alphabet: &Alphabet, path: &Path) -> Result<Vec<Word>, Diagnostic> {
    let read = || -> io::Result<_> {
        let ((outline, events), mut words) = (
            ite_runtime::log::read(BufReader::new(std::fs::File::open(path)?))?,
            Vec::<Word>::new(),
        );
        for event in events.map_while(Result::ok) {
            match (event, words.last_mut()) {
                (Event::TestStarted { .. }, _) => words.push(Word::new()),
                (Event::Called { tool, block, request, .. }, Some(word)) => {
                    let names = outline
                        .tools
                        .get(tool.index())
                        .zip(outline.interface.blocks.get(block.index()));
                    word.extend(names.and_then(|(tool, block)| {
                        input(suite, alphabet, &tool.name, &block.name, &request)
                    }));
                }
                _ => {}
            }
        }
        Ok(words)
    };
    read().map_err(|error| files::io_error("read", path, &error))
}

/// For each test, the inputs on the way on which all its checks are true, with each loop taken once.
pub fn in_tests(suite: &Suite, alphabet: &Alphabet) -> Vec<Word> {
    let word = |plan: &ite_core::Plan| {
        let (mut at, mut met, mut word) = (Some(NodeId(0)), BTreeSet::new(), Word::new());
        while let Some((id, node)) = at.map(|id| (id, plan.node(id))) {
            let is_new = met.insert(id);
            at = if is_new {
                Some(node.next)
            } else {
                node.otherwise.filter(|to| !met.contains(to))
            };
            if let (Op::Call(step), true) = (&node.op, is_new)
                && let (Some(Value::Tool(tool)), Some(Payload::Encoded(request))) =
                    (step.target.literal(), &step.request)
            {
                word.extend(input(
                    suite,
                    alphabet,
                    &suite.tools[tool.index()].name,
                    &suite.interface[step.block].name,
                    request,
                ));
            }
        }
        word
    };
    suite.plans.iter().map(word).collect()
}
