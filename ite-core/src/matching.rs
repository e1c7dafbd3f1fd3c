//! Pairs patterns with values, for `unordered`. This is Kuhn's algorithm for bipartite graphs.

use std::collections::VecDeque;

pub struct Matching {
    /// For each pattern, the index of its value.
    partners: Vec<Option<usize>>,
    /// For each value that was paired, the patterns that it matches.
    fits: Vec<Vec<usize>>,
}

impl Matching {
    pub fn new(patterns: usize) -> Matching {
        Matching { partners: vec![None; patterns], fits: Vec::new() }
    }

    /// Pairs one more value, which matches these patterns, even if others have to move for it.
    /// False if there is no way, which later values cannot change.
    pub fn add(&mut self, fits: Vec<usize>) -> bool {
        // For each pattern that is reached, the pattern whose value would move to it.
        let mut from: Vec<Option<Option<usize>>> = vec![None; self.partners.len()];
        let mut open: VecDeque<_> = fits.iter().map(|pattern| (*pattern, None)).collect();
        while let Some((mut pattern, before)) = open.pop_front() {
            if from[pattern].is_some() {
                continue;
            }
            from[pattern] = Some(before);
            if let Some(value) = self.partners[pattern] {
                open.extend(self.fits[value].iter().map(|other| (*other, Some(pattern))));
                continue;
            }
            while let Some(Some(before)) = from[pattern] {
                (self.partners[pattern], pattern) = (self.partners[before], before);
            }
            self.partners[pattern] = Some(self.fits.len());
            self.fits.push(fits);
            return true;
        }
        false
    }

    /// The first pattern that has no value.
    pub fn missing(&self) -> Option<usize> {
        self.partners.iter().position(Option::is_none)
    }
}

#[cfg(test)]
mod tests {
    /// The most pairs, by trying every choice.
    fn most(values: &[Vec<usize>], taken: u32) -> usize {
        let Some((first, rest)) = values.split_first() else { return 0 };
        let paired = first
            .iter()
            .filter(|at| taken >> **at & 1 == 0)
            .map(|at| 1 + most(rest, taken | 1 << at));
        paired.chain([most(rest, taken)]).max().unwrap_or(0)
    }

    #[test]
    fn as_many_values_are_paired_as_can_be() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let patterns = random.usize(1..6);
            let values: Vec<Vec<usize>> = (0..random.usize(..7))
                .map(|_| (0..patterns).filter(|_| random.u8(..3) == 0).collect())
                .collect();
            let mut matching = super::Matching::new(patterns);
            let paired = values.iter().filter(|fits| matching.add(fits.to_vec())).count();
            assert_eq!(paired, most(&values, 0), "{values:?}");
            assert_eq!(matching.missing().is_none(), paired == patterns);
        }
    }
}
