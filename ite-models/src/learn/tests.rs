use std::sync::atomic::AtomicBool;

use fastrand::Rng;

use super::*;
use crate::{Machine, Output, Simulated};

const ALL: [Algorithm; 5] = [
    Algorithm::Apart,
    Algorithm::Dfa,
    Algorithm::InputOutput,
    Algorithm::ClassificationTree,
    Algorithm::Reduced,
];

fn run(hidden: &Mealy, instances: usize, journal: Option<Journal>, options: &Options) -> Learned {
    let systems = (0..instances).map(|_| Box::new(Simulated::new(hidden)) as _).collect();
    learn(
        Subject { inputs: &hidden.inputs, systems, journal, interrupted: &AtomicBool::new(false) },
        options,
        &mut (),
    )
    .unwrap()
}

/// Compares outputs on all pairs of states that some word reaches, without `Machine::differences`.
#[track_caller]
fn assert_exact(learned: &Learned, hidden: &Mealy) {
    let model = learned.model.as_ref().unwrap();
    assert_eq!((&learned.halt, model.machine.states()), (&None, hidden.machine.states()));
    let mut pairs = vec![(0, 0)];
    for at in 0..hidden.machine.edges.len() {
        let (pair, input) = (pairs[at / hidden.inputs.len()], at % hidden.inputs.len());
        let (a, b) = (model.machine.step(pair.0, input), hidden.machine.step(pair.1, input));
        assert_eq!(model.outputs[a.1], hidden.outputs[b.1]);
        pairs.extend((!pairs.contains(&(a.0, b.0))).then_some((a.0, b.0)));
    }
    assert_eq!(pairs.len(), hidden.machine.states());
}

fn random_model(random: &mut Rng) -> Mealy {
    let (states, width) = (random.usize(1..10), random.usize(1..4));
    Mealy {
        outputs: ["-", "x", "x+y"].map(str::to_owned).to_vec(),
        ..Mealy::numbered(Machine::random(random, states, width, 3))
    }
}

#[test]
fn every_learner_is_exact_on_random_machines() {
    let mut random = Rng::with_seed(1);
    for round in 0..120 {
        let hidden = random_model(&mut random);
        let oracle = |model: &Mealy| model.difference(&hidden);
        for algorithm in ALL {
            let options = Options {
                algorithm,
                filters: [(); 6].map(|()| random.bool()),
                seed: round,
                ..Options::default()
            };
            let options =
                if round % 3 == 0 { options } else { Options { oracle: Some(&oracle), ..options } };
            assert_exact(&run(&hidden, 1 + usize::from(round % 12 == 0), None, &options), &hidden);
        }
    }
}

/// Two copies of a machine side by side, whose labels end in `A` and `B`.
fn twins(one: &Machine) -> Mealy {
    let (states, width) = (one.states(), one.width);
    let edge = |at: usize| {
        let (pair, side) = ([at / (2 * width) / states, at / (2 * width) % states], at / width % 2);
        let (to, output) = one.step(pair[side], at % width);
        (if side == 0 { to * states + pair[1] } else { pair[0] * states + to }, side * 2 + output)
    };
    let named = |prefix: &str, count| {
        ["A", "B"]
            .iter()
            .flat_map(|side| (0..count).map(move |at| format!("{prefix}{at}{side}")))
            .collect()
    };
    let machine =
        Machine { width: 2 * width, edges: (0..states * states * 2 * width).map(edge).collect() };
    Mealy { machine, inputs: named("i", width), outputs: named("o", 2), ..Mealy::default() }
}

#[test]
fn true_declarations_save_steps_and_false_ones_are_found_out() {
    let (mut random, actors) =
        (Rng::with_seed(2), vec![vec!["A".to_owned()], vec!["B".to_owned()]]);
    let (declared, mut costs) =
        (Declared { independent: actors.clone(), symmetric: actors }, [0, 0]);
    for _ in 0..15 {
        let mut hidden = twins(&Machine::random(&mut random, 3, 2, 2));
        for algorithm in ALL {
            let oracle = |model: &Mealy| model.difference(&hidden);
            for (cost, declared) in costs.iter_mut().zip([declared.clone(), Declared::default()]) {
                let learned = run(
                    &hidden,
                    1,
                    None,
                    &Options { algorithm, declared, oracle: Some(&oracle), ..Options::default() },
                );
                assert_exact(&learned, &hidden);
                *cost += learned.cost.symbols;
            }
        }
        let last = hidden.machine.edges.len() - 1;
        hidden.machine.edges[last].1 ^= 1;
        let learned =
            run(&hidden, 1, None, &Options { declared: declared.clone(), ..Options::default() });
        assert!(matches!(learned.halt, Some(Halt::FalseDeclaration { .. })), "{:?}", learned.halt);
    }
    assert!(costs[0] * 2 < costs[1], "{costs:?}");
}

#[test]
fn a_resumed_run_asks_nothing_twice() {
    let (hidden, folder) = (
        Mealy::numbered(Machine::random(&mut Rng::with_seed(3), 12, 3, 2)),
        tempfile::tempdir().unwrap(),
    );
    let (whole, path) = (run(&hidden, 1, None, &Options::default()), folder.path().join("journal"));
    let journal = || Some(Journal::open(&path, "subject").unwrap());
    let first = run(&hidden, 1, journal(), &Options { budget: 200, ..Options::default() });
    assert!(
        first.halt == Some(Halt::Budget)
            && first.cost.symbols <= 200
            && first.model.unwrap().unfinished.is_some()
    );
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap() + "[3,").unwrap();
    let second = run(&hidden, 1, journal(), &Options::default());
    assert_exact(&second, &hidden);
    // Only the query that was cut has to be begun again.
    assert!(first.cost.resets + second.cost.resets <= whole.cost.resets + 1);
    assert_eq!(run(&hidden, 1, journal(), &Options::default()).cost, Cost::default());
    assert!(Journal::open(&path, "another").is_err());
}

#[test]
fn hints_find_what_no_search_would() {
    // A lock that opens for one word of twelve inputs.
    let code: Word = (0..12).map(|at| at * at % 5).collect();
    let edges = (0..60).map(|at| {
        if code[at / 5] == at % 5 { ((at / 5 + 1) % 12, usize::from(at / 5 == 11)) } else { (0, 0) }
    });
    let hidden = Mealy::numbered(Machine { width: 5, edges: edges.collect() });
    let suspects = |_: &Mealy| vec![code.clone()];
    assert_eq!(run(&hidden, 1, None, &Options::default()).model.unwrap().machine.states(), 1);
    for options in [
        Options { earlier: Some(&hidden), ..Options::default() },
        Options { tests: vec![code.clone()], ..Options::default() },
        Options { suspects: Some(&suspects), ..Options::default() },
    ] {
        assert_exact(&run(&hidden, 1, None, &options), &hidden);
    }
}

#[test]
fn two_answers_to_one_word_are_reported() {
    struct Unresettable(u32);
    impl System for Unresettable {
        fn reset(&mut self) -> Result<(), Lost> {
            Ok(())
        }

        fn step(&mut self, _: usize) -> Result<Output, Lost> {
            self.0 += 1;
            Ok(Output { label: self.0.to_string(), ..Output::default() })
        }
    }
    let (inputs, interrupted) = (["a", "b"].map(str::to_owned), AtomicBool::new(false));
    let subject = Subject {
        inputs: &inputs,
        systems: vec![Box::new(Unresettable(0))],
        journal: None,
        interrupted: &interrupted,
    };
    let Some(Halt::NotDeterministic([first, second])) =
        learn(subject, &Options::default(), &mut ()).unwrap().halt
    else {
        panic!()
    };
    assert!(
        first.len() == 1 && second.len() == 1 && first != second && first[0][..4] == second[0][..4]
    );
}
