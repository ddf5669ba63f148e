//! Checks a project's archive. Nothing is ever unpacked on this machine.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::headline;
use tar::{Archive, Builder, EntryType, Header};

const MAX_EXPANDED_BYTES: u64 = 256 << 20;
const MAX_MEMBERS: usize = 20_000;
const MAX_PATH_BYTES: usize = 1024;

/// The archive's files, folders and links, with no owners and no special modes, or why they are not safe to unpack.
pub(crate) fn repack(archive: &[u8]) -> Result<Vec<u8>, Refusal> {
    // One byte more than is allowed, for headers and names can be a bomb too.
    let mut expanded = MultiGzDecoder::new(archive).take(MAX_EXPANDED_BYTES + 1);
    let packed = copy_members(&mut expanded)
        .and_then(|packed| io::copy(&mut expanded, &mut io::sink()).map(|_| packed));
    let packed = if expanded.limit() == 0 { Err(too_large()) } else { packed };
    packed.map_err(|why| Refusal::Declined(format!("The archive is refused: {why}.")))
}

fn copy_members(expanded: impl Read) -> io::Result<Vec<u8>> {
    let (mut archive, mut packed) =
        (Archive::new(expanded), Builder::new(GzEncoder::new(Vec::new(), Compression::default())));
    let mut seen = HashMap::new();
    for (count, member) in archive.entries()?.enumerate() {
        let mut member = member?;
        let (kind, given) = (member.header().entry_type(), member.path()?.into_owned());
        let refusal =
            |why: &str| io::Error::other(format!("`{}` {why}", headline(&given.to_string_lossy(), 80)));
        if count == MAX_MEMBERS {
            return Err(io::Error::other(format!("it has more than {MAX_MEMBERS} members")));
        } else if member.size() > MAX_EXPANDED_BYTES {
            return Err(too_large());
        }
        let path = inside(&given).ok_or_else(|| refusal("is outside the project, or too long"))?;
        if kind == EntryType::XGlobalHeader || kind == EntryType::Directory && path == Path::new("") {
            continue;
        }
        let is_plain_folder = |folder: &Path| {
            *seen.entry(folder.to_owned()).or_insert(EntryType::Directory) == EntryType::Directory
        };
        if !path.ancestors().skip(1).all(is_plain_folder) {
            return Err(refusal("lies under a link or a file"));
        }
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(
            member.header().mode()? & 0o755 | if kind == EntryType::Directory { 0o700 } else { 0o400 },
        );
        header.set_mtime(member.header().mtime()?);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(if kind == EntryType::Regular { member.size() } else { 0 });
        let target = member.link_name()?.unwrap_or_default().into_owned();
        match kind {
            _ if seen
                .get(&path)
                .is_some_and(|earlier| (*earlier, kind) != (EntryType::Directory, EntryType::Directory)) =>
            {
                return Err(refusal("is there twice"));
            }
            EntryType::Regular => packed.append_data(&mut header, &path, &mut member)?,
            EntryType::Directory => packed.append_data(&mut header, &path, io::empty())?,
            EntryType::Symlink if stays_inside(&path, &target) => {
                packed.append_link(&mut header, &path, &target)?
            }
            EntryType::Link
                if let Some(file) =
                    inside(&target).filter(|file| seen.get(file) == Some(&EntryType::Regular)) =>
            {
                packed.append_link(&mut header, &path, file)?
            }
            EntryType::Symlink | EntryType::Link => {
                return Err(refusal("is a link that leads out of the project"));
            }
            _ => return Err(refusal("is not a file, a folder or a link")),
        }
        seen.insert(path, kind);
    }
    packed.into_inner()?.finish()
}

fn too_large() -> io::Error {
    io::Error::other(format!("it expands to more than {} MiB", MAX_EXPANDED_BYTES >> 20))
}

fn inside(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    let is_plain = parts.clone().all(|part| matches!(part, Component::Normal(_)));
    (is_plain && path.as_os_str().len() <= MAX_PATH_BYTES).then(|| parts.collect())
}

/// A link's target may go up only at its start. After a name, `..` could follow another link.
fn stays_inside(link: &Path, target: &Path) -> bool {
    let parts = target.components().filter(|part| *part != Component::CurDir);
    let ups = parts.clone().take_while(|part| *part == Component::ParentDir).count();
    ups < link.components().count() && inside(&parts.skip(ups).collect::<PathBuf>()).is_some()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// The names are written raw, since the library would refuse the bad ones.
    fn archive(members: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut packed = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for (kind, path, target) in members {
            let mut header = Header::new_gnu();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(*kind);
            header.set_mode(0o4777);
            header.set_mtime(1);
            header.set_size(0);
            header.set_cksum();
            packed.append(&header, io::empty()).unwrap();
        }
        packed.into_inner().unwrap().finish().unwrap()
    }

    fn refusal(archive: &[u8]) -> String {
        repack(archive).unwrap_err().to_string().replace("The archive is refused: ", "")
    }

    #[test]
    fn whatever_could_reach_outside_is_refused() {
        use EntryType::{Char, Link, Regular, Symlink};
        let out = "is a link that leads out of the project.";
        for (members, expected) in [
            (
                &[(Regular, "a/../../b", "")][..],
                "`a/../../b` is outside the project, or too long.".to_owned(),
            ),
            (&[(Regular, "/etc/b", "")], "`/etc/b` is outside the project, or too long.".to_owned()),
            (&[(Symlink, "a", "/etc")], format!("`a` {out}")),
            (&[(Symlink, "d/a", "../..")], format!("`d/a` {out}")),
            (&[(Symlink, "a", "."), (Symlink, "b", "a/..")], format!("`b` {out}")),
            (&[(Link, "a", "../b")], format!("`a` {out}")),
            (&[(Symlink, "a", "."), (Symlink, "a/b", "..")], "`a/b` lies under a link or a file.".to_owned()),
            (&[(Symlink, "a/b", ".."), (Symlink, "a", ".")], "`a` is there twice.".to_owned()),
            (&[(Char, "null", "")], "`null` is not a file, a folder or a link.".to_owned()),
        ] {
            assert_eq!(refusal(&archive(members)), expected);
        }
    }

    #[test]
    fn links_inside_are_kept_and_special_modes_are_not() {
        let members = [
            (EntryType::Regular, "./a", ""),
            (EntryType::Symlink, "d/b", "../a"),
            (EntryType::Link, "c", "./a"),
        ];
        let packed = repack(&archive(&members)).unwrap();
        let mut read = Archive::new(MultiGzDecoder::new(&packed[..]));
        let row = |member: tar::Entry<_>| {
            format!(
                "{:?} {:?} {:o}",
                member.path().unwrap(),
                member.link_name().unwrap(),
                member.header().mode().unwrap()
            )
        };
        let rows: Vec<String> = read.entries().unwrap().flatten().map(row).collect();
        assert_eq!(rows, [r#""a" None 755"#, r#""d/b" Some("../a") 755"#, r#""c" Some("a") 755"#]);
    }

    #[test]
    fn a_bomb_and_a_damaged_archive_are_refused() {
        let mut zeros = GzEncoder::new(Vec::new(), Compression::fast());
        zeros.write_all(&vec![0; 1 << 20]).unwrap();
        assert_eq!(refusal(&zeros.finish().unwrap().repeat(257)), "it expands to more than 256 MiB.");
        let mut damaged = archive(&[(EntryType::Regular, "a", "")]);
        *damaged.iter_mut().nth_back(5).unwrap() ^= 1;
        assert!(refusal(&damaged).contains("checksum"));
    }
}
