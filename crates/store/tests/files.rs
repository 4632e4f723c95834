//! Files come back as they were saved, and damage is an error.

use limpid_models::{Activation, Architecture, Loss, Network, Shape, Spec};
use limpid_store::{Durability, Error, ModelFile, StateFormat, remove_drafts, write_atomically};
use std::io::Write;

fn model() -> ModelFile {
    let image = Shape { channels: 3, height: 9, width: 5 };
    let convolutional =
        |spec: &str| spec.parse::<Spec>().unwrap().architecture(image, Loss::Squared).unwrap();
    let dense = Architecture::dense(&[3, 2, 3], Activation::Relu, Loss::Softmax).unwrap();
    ModelFile::new("test", &[0.1, 1e-300])
        .unwrap()
        .with_network("conv", Network::new(convolutional("conv:2,1,2"), 1))
        .with_network("unet", Network::new(convolutional("unet:1x1,2x0"), 2))
        .with_network("encoder", Network::new(dense, 3).encoder(1).unwrap())
}

#[test]
fn a_model_comes_back_whole_and_always_has_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["a", "b"].map(|name| folder.path().join(name));
    paths.iter().for_each(|path| model().save(path).unwrap());
    assert_eq!(ModelFile::load(&paths[0]).unwrap(), model());
    assert_eq!(std::fs::read(&paths[0]).unwrap(), std::fs::read(&paths[1]).unwrap());
    assert!(matches!(model().description::<()>("images"), Err(Error::OtherKind { .. })));
}

#[test]
fn no_change_to_the_header_causes_a_panic() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    model().save(&path).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    let header = 8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
    let mut refused = 0;
    for (at, byte) in (0..header).flat_map(|at| [(at, b'0'), (at, b'9'), (at, 0xff)]) {
        let mut changed = bytes.clone();
        changed[at] = byte;
        std::fs::write(&path, changed).unwrap();
        refused += usize::from(ModelFile::load(&path).is_err());
    }
    assert!(refused > 2 * header);

    let at = bytes.windows(10).position(|window| window == br#"format\":1"#).unwrap();
    std::fs::write(&path, [&bytes[..at + 9], b"7", &bytes[at + 10..]].concat()).unwrap();
    assert!(matches!(ModelFile::load(&path), Err(Error::Newer { found: 7, .. })));
}

#[test]
fn a_state_is_refused_by_its_kind_and_by_a_later_format() {
    let folder = tempfile::tempdir().unwrap();
    let (path, format) = (folder.path().join("state"), StateFormat { kind: "list", version: 2 });
    format.save(&path, &[1.5_f32, f32::INFINITY]).unwrap();
    assert_eq!(format.load::<Vec<f32>>(&path).unwrap(), [1.5, f32::INFINITY]);
    assert!(matches!(
        StateFormat { version: 1, ..format }.load::<Vec<f32>>(&path),
        Err(Error::Newer { .. })
    ));
    assert!(matches!(
        StateFormat { kind: "map", ..format }.load::<Vec<f32>>(&path),
        Err(Error::Unreadable { .. })
    ));
}

#[test]
fn a_full_disk_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("result");
    std::fs::write(&path, "old").unwrap();
    let outcome = write_atomically(&path, Durability::Process, |out| {
        out.write_all(&[0; 200_000])?;
        Err(std::io::ErrorKind::StorageFull.into())
    });
    assert!(matches!(outcome, Err(Error::Io { .. })));
    assert_eq!(std::fs::read(&path).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn only_the_drafts_of_the_named_files_are_removed() {
    let folder = tempfile::tempdir().unwrap();
    let [ours, theirs] = ["a-1", "b"].map(|name| folder.path().join(name));
    let count = || std::fs::read_dir(folder.path()).unwrap().count();
    _ = write_atomically(&ours, Durability::Process, |_| {
        remove_drafts([theirs.as_path()]);
        assert_eq!(count(), 1);
        remove_drafts([ours.as_path()]);
        assert_eq!(count(), 0);
        Ok(())
    });
}
