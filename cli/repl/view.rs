//! Which conversation has the keyboard.

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, Default)]
pub(super) enum View {
    #[default]
    Coding,
    World,
    Requests,
}

impl View {
    pub(super) const ALL: [Self; 3] = [Self::Coding, Self::World, Self::Requests];

    pub(super) fn other(self) -> Self {
        if self == Self::Coding { Self::World } else { Self::Coding }
    }
}
