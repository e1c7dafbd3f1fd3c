//! Cycles in directed graphs.

/// Gives two nodes the same number if each leads to the other. This is Kosaraju's algorithm.
pub fn components(forward: &[Vec<usize>]) -> Vec<usize> {
    let count = forward.len();
    let (mut seen, mut finished) = (vec![false; count], Vec::with_capacity(count));
    let mut backward = vec![Vec::new(); count];
    for root in 0..count {
        forward[root].iter().for_each(|&to| backward[to].push(root));
        let mut stack = Vec::new();
        if !std::mem::replace(&mut seen[root], true) {
            stack.push((root, forward[root].iter()));
        }
        while let Some((node, rest)) = stack.last_mut() {
            match rest.find(|&&to| !std::mem::replace(&mut seen[to], true)) {
                Some(&to) => stack.push((to, forward[to].iter())),
                None => {
                    finished.push(*node);
                    stack.pop();
                }
            }
        }
    }
    let mut component = vec![usize::MAX; count];
    for &root in finished.iter().rev() {
        let mut stack = vec![root];
        while let Some(node) = stack.pop() {
            if component[node] == usize::MAX {
                component[node] = root;
                stack.extend(&backward[node]);
            }
        }
    }
    component
}

#[cfg(test)]
mod tests {
    #[test]
    fn components_agree_with_the_transitive_closure() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let count = random.usize(1..9);
            let forward: Vec<Vec<usize>> = (0..count)
                .map(|_| (0..random.usize(0..3)).map(|_| random.usize(..count)).collect())
                .collect();
            let mut reaches: Vec<Vec<bool>> = forward
                .iter()
                .map(|all| (0..count).map(|to| all.contains(&to)).collect())
                .collect();
            for via in 0..count {
                for from in 0..count {
                    for to in 0..count {
                        reaches[from][to] |= reaches[from][via] && reaches[via][to];
                    }
                }
            }
            let component = super::components(&forward);
            for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
                let together = reaches[a][b] && reaches[b][a];
                assert_eq!(component[a] == component[b], together, "{forward:?}");
            }
        }
    }
}
