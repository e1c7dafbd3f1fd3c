//! Declarations that are written for the user: an alphabet of all blocks, and the binding of a model file.

use std::fmt::Write;

use ite_core::diagnostic::quoted;
use ite_core::interface::{Block, Field, Kind, Scalar};
use ite_core::model::{spelled, stream_of};
use ite_core::plan::Tool;
use ite_core::{Diagnostic, Interface, Value};
use ite_models::space::{Space, Stop};

/// The name of such a declaration.
pub const MADE: &str = "__made";
const MAX_INPUTS: usize = 10_000;

/// `Reset`, or `Reset(all: true)`, as a clause.
pub fn reset(tool: &str, block: &str) -> String {
    let call = block.strip_prefix(&format!("{tool}.")).unwrap_or(block);
    format!("reset {{ {tool}.{call}{} }}", if call.contains('(') { "" } else { "()" })
}

fn enumerated(interface: &Interface, field: &Field) -> Vec<Value> {
    match field.kind {
        _ if field.is_collection() => Vec::new(),
        _ if !field.limits().cases.is_empty() => field.limits().cases.clone(),
        Kind::Enum(id) => {
            let mut numbers: Vec<i32> =
                interface[id].values.iter().map(|value| value.number).collect();
            numbers.dedup();
            numbers.into_iter().map(|number| Value::Enum(id, number)).collect()
        }
        kind if interface.scalar(kind) == Some(Scalar::Bool) => {
            vec![Value::Bool(false), Value::Bool(true)]
        }
        _ => Vec::new(),
    }
}

/// The arguments of a block for each combination of its enumerated parameters, or why it is left out.
fn combinations(
    interface: &Interface,
    block: &Block,
    linked: bool,
) -> Result<Vec<Vec<String>>, String> {
    if interface[block.method].streams() {
        return Err("it is a stream".to_owned());
    } else if block.needs_comparison() && !linked {
        return Err("it needs a comparison in Rust".to_owned());
    }
    // Each with the oneofs that it has set.
    let mut all = vec![(Vec::new(), Vec::new())];
    for field in interface.parameters(block) {
        let values = enumerated(interface, field);
        if values.is_empty()
            && (field.limits().required || field.shape == ite_core::interface::Shape::Required)
        {
            return Err(format!("its parameter `{}` is required, and not enumerated", field.name));
        } else if all.len() * values.len() > MAX_INPUTS {
            return Err(format!("it has more than {MAX_INPUTS} combinations"));
        }
        let extended = |(arguments, oneofs): (Vec<String>, Vec<u32>)| {
            let is_free = field.oneof.is_none_or(|oneof| !oneofs.contains(&oneof));
            let with = |value| {
                (
                    [
                        arguments.clone(),
                        vec![format!("{}: {}", field.name, spelled(interface, value))],
                    ]
                    .concat(),
                    oneofs.iter().copied().chain(field.oneof).collect(),
                )
            };
            let mut all: Vec<_> = values.iter().filter(|_| is_free).map(with).collect();
            all.extend((all.is_empty() || field.oneof.is_some()).then_some((arguments, oneofs)));
            all
        };
        all = all.into_iter().flat_map(extended).collect();
    }
    Ok(all.into_iter().map(|(arguments, _)| arguments).collect())
}

/// The alphabet of a tool's blocks but the reset, and warnings for those that are left out.
pub fn all_blocks(
    interface: &Interface,
    tool: &Tool,
    reset_block: &str,
    linked: bool,
) -> (String, Vec<Diagnostic>) {
    let (mut text, mut warnings) =
        (format!("alphabet {MADE} {{\n{}\n", reset(&tool.name, reset_block)), Vec::new());
    let blocks: Vec<&Block> = tool
        .protocols
        .iter()
        .map(|id| &interface[*id])
        .filter(|own| !own.is_housekeeping())
        .flat_map(|own| &own.blocks)
        .map(|id| &interface[*id])
        .collect();
    let called = reset_block.split('(').next().unwrap_or_default().trim();
    for block in &blocks {
        let is_shared = blocks.iter().filter(|other| other.name == block.name).count() > 1;
        let name = if is_shared {
            format!("{}.{}", interface[block.protocol].service, block.name)
        } else {
            block.name.clone()
        };
        match combinations(interface, block, linked) {
            _ if called == name || called.ends_with(&format!(".{name}")) => {}
            Ok(all) => {
                all.iter().map(|arguments| format!("{name}({})", arguments.join(", "))).for_each(
                    |step| _ = writeln!(text, "input {} = {}.{step}", quoted(&step), tool.name),
                )
            }
            Err(cause) => warnings
                .push(Diagnostic::error(format!("`{name}` is no input: {cause}")).into_warning()),
        }
    }
    (text + "}\n", warnings)
}

/// The alphabet of a model file. `clauses` reset the tools, and `step` gives the step of a label.
pub fn alphabet_of(
    space: &Space,
    inputs_are_inputs: bool,
    clauses: &str,
    step: impl Fn(&str) -> String,
) -> String {
    let inputs = space.labels.all.iter().filter(|label| label.is_input == inputs_are_inputs);
    format!(
        "alphabet {MADE} {{\n{clauses}\n{}}}\n",
        inputs
            .map(|label| format!("input {} = {}\n", quoted(&label.text), step(&label.text)))
            .collect::<String>()
    )
}

/// A model file as a declared model, whose outputs are values.
pub fn model_of(
    space: &mut Space,
    clauses: &str,
    step: impl Fn(&str) -> String,
) -> Result<String, Stop> {
    let mut states = space.at_rest()?;
    let (mut text, mut done) =
        (format!("model {MADE} {{\n{clauses}\nlet state = {}\n", states.first().unwrap_or(&0)), 0);
    while let Some(&state) = states.get(done) {
        for input in space.sure_inputs(&vec![state])? {
            for (outputs, reaction) in space.reactions(&vec![state], Some(input), None)? {
                let label = &space.labels[input].text;
                let _ = write!(
                    text,
                    "on {} = {} if state == {state} {{ choose next in {:?}; state = next",
                    quoted(label),
                    step(label),
                    reaction.states
                );
                for output in outputs.iter().map(|label| &space.labels[*label].text) {
                    let _ = match stream_of(output) {
                        Some(stream) => {
                            write!(text, "; emit {stream}({})", &output[stream.len() + 2..])
                        }
                        None => write!(text, "; reply {output}"),
                    };
                }
                text.push_str(" }\n");
                states.extend(
                    reaction
                        .states
                        .into_iter()
                        .filter(|to| !states.contains(to))
                        .collect::<Vec<_>>(),
                );
            }
        }
        done += 1;
    }
    Ok(text + "}\n")
}
