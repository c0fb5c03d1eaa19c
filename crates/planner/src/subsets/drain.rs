//! What a common budget leaves for the children's [drains](crate::drain).

use super::sum;

/// For each child, its size and how many of its units serve.
#[derive(Clone, Debug)]
pub struct Serving(Vec<(u32, u32)>);

impl Serving {
    /// From a size and a number serving, for each child.
    #[must_use]
    pub fn new(children: impl IntoIterator<Item = (u32, u32)>) -> Self {
        Self(children.into_iter().collect())
    }

    /// Whether the `child` can spare a unit, which is then counted as down. It can if a stand-in
    /// covers the unit, or if `floor` would be left over all children. Surge in one child does not
    /// make up for another.
    pub fn spare(&mut self, child: usize, floor: u32) -> bool {
        let in_service = sum(self.0.iter().map(|&(size, serving)| size.min(serving)));
        let Some((size, serving)) = self.0.get_mut(child) else { return false };
        let is_spare = *serving > *size || in_service > floor.into();
        *serving = serving.saturating_sub(is_spare.into());
        is_spare
    }
}
