//! What all subcommands share.

use crate::support::Folder;
use limpid_models::{Architecture, Network};
use limpid_store::ModelFile;

#[test]
#[cfg(not(feature = "cuda"))]
fn asking_for_a_missing_device_is_an_error() {
    assert!(Folder::new().fail("info m --device cuda").contains("no CUDA support"));
}

#[test]
fn completions_name_the_subcommands() {
    let script = Folder::new().run("completions bash").stdout;
    assert!(String::from_utf8(script).unwrap().contains("train"));
}

#[test]
fn info_describes_a_model_and_names_a_damaged_one() {
    let folder = Folder::new();
    let network = Network::new(Architecture::paper(), 1);
    let model = ModelFile::new("digits", &()).unwrap().with_network("denoiser", network);
    model.save(&folder.path("m")).unwrap();
    assert_eq!(folder.json("info m")["networks"]["denoiser"]["parameters"], 2561);
    folder.write("cut", &folder.read("m")[..500]);
    assert!(folder.fail("info cut").contains("cut: not a Limpid model"));
}
