//! Numbers for labels.

use rustc_hash::FxHashMap;

#[derive(Clone, Debug, Default)]
pub struct Names {
    pub all: Vec<String>,
    numbers: FxHashMap<String, usize>,
}

impl Names {
    pub fn find(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    pub fn number(&mut self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| {
            self.numbers.insert(name.to_owned(), self.all.len());
            self.all.push(name.to_owned());
            self.all.len() - 1
        })
    }
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(all: I) -> Names {
        let mut names = Names::default();
        all.into_iter().for_each(|name| _ = names.number(name.as_ref()));
        names
    }
}
