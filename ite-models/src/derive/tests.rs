use fastrand::Rng;

use super::*;

const COMPLETE: [Method; 4] = [Method::W, Method::Wp, Method::Hsi, Method::Convergent];

fn passes(model: &Machine, other: &Machine, suite: &[Word]) -> bool {
    suite.iter().all(|word| model.run(0, word).zip(other.run(0, word)).all(|(a, b)| a.1 == b.1))
}

/// Tries every machine of up to `most` states that agrees with the suite, by deciding each transition when it is first taken.
fn has_wrong_survivor(
    model: &Machine,
    steps: &[Option<(usize, usize)>],
    edges: &mut Vec<Option<(usize, usize)>>,
    mut state: usize,
    most: usize,
) -> bool {
    let width = model.width;
    for (at, step) in steps.iter().enumerate() {
        let Some((input, output)) = *step else {
            state = 0;
            continue;
        };
        match edges[state * width + input] {
            Some((to, own)) if own == output => state = to,
            Some(_) => return false,
            None => {
                let count = edges.len() / width;
                return (0..most.min(count + 1)).any(|to| {
                    edges.resize(count.max(to + 1) * width, None);
                    edges[state * width + input] = Some((to, output));
                    let found = has_wrong_survivor(model, &steps[at + 1..], edges, to, most);
                    edges[state * width + input] = None;
                    edges.truncate(count * width);
                    found
                });
            }
        }
    }
    // A transition that no test takes could give anything.
    let survivor: Option<Vec<_>> = edges.iter().copied().collect();
    survivor.is_none_or(|edges| model.differences(&Machine { width, edges }).next().is_some())
}

fn is_complete(model: &Machine, suite: &[Word], extra_states: usize) -> bool {
    let steps = suite.iter().flat_map(|word| {
        word.iter()
            .zip(model.run(0, word))
            .map(|(input, (_, output))| Some((*input, output)))
            .chain([None])
    });
    !has_wrong_survivor(
        model,
        &steps.collect::<Vec<_>>(),
        &mut vec![None; model.width],
        0,
        model.states() + extra_states,
    )
}

#[test]
fn no_wrong_machine_within_the_bound_passes() {
    let (mut random, mut incomplete) = (Rng::with_seed(1), 0);
    for round in 0..300 {
        let (model, extra_states) =
            (Machine::random(&mut random, 1 + round % 4, 2, 2), round / 4 % 3);
        for method in COMPLETE {
            assert!(
                is_complete(&model, &suite(&model, method, extra_states).unwrap(), extra_states),
                "{method:?} {extra_states} {model:?}"
            );
        }
        incomplete +=
            usize::from(!is_complete(&model, &suite(&model, Method::Convergent, 0).unwrap(), 1));
    }
    assert!(incomplete > 200, "the oracle finds too few gaps: {incomplete}");
}

/// Copies some states, leads some transitions to the copies, and changes one of theirs.
fn mutant(random: &mut Rng, model: &Machine, extra_states: usize) -> Machine {
    let (mut mutant, width) = (model.clone(), model.width);
    for _ in 0..extra_states {
        let first = if random.bool() { 0 } else { mutant.edges.len() - width };
        let at = random.usize(first..mutant.edges.len());
        let (original, copy) = (mutant.edges[at].0, mutant.states());
        mutant.edges.extend_from_within(original * width..(original + 1) * width);
        mutant.edges[at].0 = copy;
        mutant
            .edges
            .iter_mut()
            .filter(|(to, _)| *to == original && random.u8(..4) == 0)
            .for_each(|(to, _)| *to = copy);
    }
    let at = random
        .usize(if extra_states > 0 { mutant.edges.len() - width } else { 0 }..mutant.edges.len());
    mutant.edges[at] = if random.u8(..4) == 0 {
        (mutant.edges[at].0, random.usize(..2))
    } else {
        (random.usize(..mutant.states()), mutant.edges[at].1)
    };
    mutant
}

#[test]
fn every_inequivalent_mutant_is_caught() {
    let mut random = Rng::with_seed(2);
    for round in 0..60 {
        let (mut model, extra_states) =
            (Machine::random(&mut random, 4 + round % 7, 3, 2), round % 3);
        // Real protocols stay where they are for most inputs.
        (0..model.edges.len())
            .filter(|_| round % 2 == 0 && random.u8(..3) == 0)
            .for_each(|at| model.edges[at].0 = at / 3);
        let model = model.minimal();
        let suites = COMPLETE.map(|method| suite(&model, method, extra_states).unwrap());
        for _ in 0..300 {
            let mutant = mutant(&mut random, &model, extra_states);
            let is_equal = model.differences(&mutant).next().is_none();
            assert!(
                suites.iter().all(|suite| passes(&model, &mutant, suite) == is_equal),
                "{model:?} {mutant:?}"
            );
        }
    }
}

#[test]
fn tours_visit_everything() {
    let mut random = Rng::with_seed(3);
    for states in 1..60 {
        let model = Machine::random(&mut random, states, 2, 3);
        let taken = |method| {
            let suite = suite(&model, method, 0).unwrap();
            let steps = suite
                .iter()
                .flat_map(|word| (0..word.len()).map(|at| (model.after(0, &word[..at]), word[at])));
            steps.collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(taken(Method::TransitionTour).len(), model.edges.len());
        let visited = taken(Method::StateTour);
        assert!(
            (1..model.states()).all(|state| visited
                .iter()
                .any(|(from, input)| model.step(*from, *input).0 == state))
        );
    }
}
