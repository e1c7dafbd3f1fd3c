use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::{Lost, Output, System};

/// From, a label or nothing, and to.
type Edges = Vec<(usize, Option<&'static str>, usize)>;
type States = BTreeSet<usize>;

const LABELS: [&str; 5] = ["?a", "?b", "!x", "!y", QUIESCENCE];

fn random_edges(random: &mut Rng) -> Edges {
    let edge = |random: &mut Rng| {
        (random.usize(..3), LABELS[..4].get(random.usize(..5)).copied(), random.usize(..3))
    };
    (0..random.usize(1..9)).map(|_| edge(random)).collect()
}

fn space(edges: &Edges, is_mirrored: bool) -> Space<'static> {
    Space::of_edges(edges.iter().map(|(from, label, to)| {
        (*from, label.map(|label| (&label[1..], label.starts_with('?') != is_mirrored)), *to)
    }))
}

fn closed(edges: &Edges, mut states: States) -> States {
    for _ in 0..3 {
        states.extend(
            edges
                .iter()
                .filter(|(from, label, _)| label.is_none() && states.contains(from))
                .map(|edge| edge.2)
                .collect::<Vec<_>>(),
        );
    }
    states
}

fn after(edges: &Edges, states: &States, label: &str) -> States {
    let is_stable = |state: &usize| {
        edges
            .iter()
            .all(|(from, label, _)| from != state || label.is_some_and(|own| own.starts_with('?')))
    };
    let speaks = |state: &usize| {
        edges
            .iter()
            .any(|(from, label, _)| from == state && label.is_some_and(|own| own.starts_with('!')))
    };
    let is_quiet = |state: &usize| {
        is_stable(state)
            || closed(edges, [*state].into()).iter().all(|own| !is_stable(own) && !speaks(own))
    };
    match label {
        QUIESCENCE => states.iter().copied().filter(is_quiet).collect(),
        _ => closed(
            edges,
            edges
                .iter()
                .filter(|(from, own, _)| states.contains(from) && *own == Some(label))
                .map(|edge| edge.2)
                .collect(),
        ),
    }
}

fn must(edges: &Edges, states: &States, label: &str) -> bool {
    states.iter().all(|state| !after(edges, &closed(edges, [*state].into()), label).is_empty())
}

/// The length of a shortest offending trace of up to `depth` labels, by the definitions. For eco, `spec` has the labels of `ours`.
fn brute_force(
    relation: Relation,
    [ours, spec]: [&Edges; 2],
    [i, s]: [States; 2],
    depth: usize,
) -> Option<usize> {
    let may = |edges, states, label: &str| !after(edges, states, label).is_empty();
    let offends = |label: &&str| match (relation, label.starts_with('?')) {
        (Relation::Eco, true) => may(spec, &s, label) && !must(ours, &i, label),
        (Relation::Eco, false) => {
            *label != QUIESCENCE && may(ours, &i, label) && !must(spec, &s, label)
        }
        (_, true) => relation == Relation::Wioco && must(spec, &s, label) && !must(ours, &i, label),
        (_, false) => may(ours, &i, label) && !may(spec, &s, label),
    };
    if LABELS.iter().any(offends) {
        return Some(0);
    }
    let is_trace = |label: &&&str| match relation {
        Relation::Ioco => true,
        Relation::Eco => **label != QUIESCENCE && (label.starts_with('?') || must(spec, &s, label)),
        _ => !label.starts_with('?') || must(spec, &s, label),
    };
    let next = LABELS
        .iter()
        .filter(|label| depth > 0 && may(spec, &s, label) && may(ours, &i, label))
        .filter(is_trace);
    next.filter_map(|label| {
        brute_force(
            relation,
            [ours, spec],
            [after(ours, &i, label), after(spec, &s, label)],
            depth - 1,
        )
    })
    .min()
    .map(|length| length + 1)
}

#[test]
fn the_relations_agree_with_their_definitions() {
    let (mut random, mut conforming) = (Rng::with_seed(1), [0; 4]);
    for _ in 0..1500 {
        let spec = random_edges(&mut random);
        let mut ours = if random.bool() { random_edges(&mut random) } else { spec.clone() };
        ours.retain(|_| random.u8(..6) > 0);
        for (at, relation) in [Relation::Ioco, Relation::Uioco, Relation::Wioco, Relation::Eco]
            .into_iter()
            .enumerate()
        {
            let found = between(
                &mut space(&ours, false),
                &mut space(&spec, relation == Relation::Eco),
                relation,
            )
            .unwrap();
            let expected = brute_force(
                relation,
                [&ours, &spec],
                [closed(&ours, [0].into()), closed(&spec, [0].into())],
                4,
            );
            assert_eq!(
                found.as_ref().map(|own| own.trace.len()).filter(|length| *length <= 4),
                expected,
                "{relation:?} {ours:?} {spec:?}"
            );
            conforming[at] += usize::from(found.is_none());
        }
    }
    assert!(
        conforming.iter().all(|count| (150..1350).contains(count))
            && conforming[0] < conforming[1]
            && conforming[2] < conforming[1],
        "{conforming:?}"
    );
}

/// Takes any way through its edges, and ignores an input that it has none for.
struct Walker(Edges, usize, Rng);

impl System for Walker {
    fn reset(&mut self) -> Result<(), Lost> {
        self.1 = 0;
        Ok(())
    }

    fn step(&mut self, input: usize) -> Result<Output, Lost> {
        let mut take = |is_wanted: &dyn Fn(Option<&str>) -> bool| {
            let edges: Vec<_> = self
                .0
                .iter()
                .filter(|(from, label, _)| *from == self.1 && is_wanted(*label))
                .collect();
            self.2.choice(edges).map(|(_, label, to)| (self.1 = *to, *label).1)
        };
        take(&|label| label == Some(LABELS[input]));
        let outputs: Vec<&str> =
            std::iter::from_fn(|| take(&|label| label.is_none_or(|own| own.starts_with('!'))))
                .flatten()
                .map(|label| &label[1..])
                .collect();
        Ok(Output {
            label: if outputs.is_empty() { "-".to_owned() } else { outputs.join(" + ") },
            ..Output::default()
        })
    }
}

#[test]
fn on_the_fly_a_conforming_system_passes_and_each_mutant_fails() {
    // After ?a it chooses between !x, and a hidden step to !y !y. Then ?b gives !x, or after !y !y nothing.
    let spec: Edges = vec![
        (0, Some("?a"), 1),
        (0, Some("?b"), 0),
        (1, Some("!x"), 4),
        (1, None, 2),
        (2, Some("!y"), 3),
        (3, Some("!y"), 5),
        (4, Some("?b"), 6),
        (4, Some("?a"), 4),
        (5, Some("?b"), 0),
        (5, Some("?a"), 5),
        (6, Some("!x"), 0),
    ];
    let run = |edges: Edges, seed| {
        let options = online::Options { relation: Relation::Ioco, seed, steps: 300, length: 30 };
        online::test(
            &mut space(&spec, false),
            &mut Walker(edges, 0, Rng::with_seed(seed)),
            &["a".into(), "b".into()],
            &options,
        )
        .unwrap()
    };
    for seed in 0..10 {
        let tested = run(spec.clone(), seed);
        assert!(tested.failure.is_none() && tested.steps == 300);
        for (at, edge) in [
            (2, (1, Some("!y"), 4)),
            (5, (3, None, 5)),
            (6, (4, Some("?b"), 0)),
            (8, (5, Some("?b"), 6)),
            (10, (6, Some("!x"), 4)),
        ] {
            let mut mutant = spec.clone();
            mutant[at] = edge;
            assert!(run(mutant, seed).failure.is_some_and(|run| run.len() <= 6), "{edge:?}");
        }
    }
}
