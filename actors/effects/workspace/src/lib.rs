//! Files, search, patches and Git for one project folder.
