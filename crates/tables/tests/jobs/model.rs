use crate::support::{brief, parabola, sheet, text};
use limpid_store::ModelFile;
use limpid_tables::{Error, Job, Model};
use serde_json::Value;

const JOBS: [Job; 4] = [Job::Impute, Job::Score, Job::Encode, Job::Classify];

fn train(seed: u64) -> Model {
    Model::train(&sheet(&parabola(80)), brief(&JOBS, 10).label("side").seed(seed)).unwrap()
}

#[test]
fn a_seed_gives_one_model_with_any_threads_and_with_an_observer() {
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| train(1))
    };
    let observer = &mut ();
    let observed = brief(&JOBS, 10).label("side").observer(observer);
    assert!(on(1) == on(3) && on(1) == Model::train(&sheet(&parabola(80)), observed).unwrap());
    assert!(train(1) != train(2));
}

#[test]
fn a_row_scores_the_same_in_any_company_and_any_order_of_columns() {
    let model = train(1);
    let score = |text: &str| model.apply(&sheet(text)).unwrap().score().unwrap().all().to_vec();
    let among = score(&(parabola(201) + "0.3,0.5,-0.2,left\n"))[201];
    assert_eq!(score("note,noise,square,x\nnew,-0.2,0.5,0.3\n"), [among]);
    let missing = model.apply(&sheet("square\n1\n")).unwrap_err().to_string();
    assert_eq!(missing, r#"the table has no column named "x" or "noise""#);
}

#[test]
fn a_model_comes_back_from_its_file() {
    let model = train(1);
    assert_eq!(model.jobs(), JOBS);
    assert!(Model::from_file(&model.clone().into_file().unwrap()).unwrap() == model);
}

/// The JSON pointer of everything in `value`.
fn pointers(value: &Value, path: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => {
            items.iter().take(2).enumerate().map(|(at, x)| (at.to_string(), x)).collect()
        }
        _ => Vec::new(),
    };
    let below =
        children.into_iter().flat_map(|(key, value)| pointers(value, &format!("{path}/{key}")));
    below.chain([path.to_owned()]).collect()
}

#[test]
fn no_change_to_a_description_causes_a_panic() {
    let table = sheet(&text("x,square,noise,side,class", 70, |row, draw| {
        format!(
            "{:.2},{:.2},{:.2},{},{}",
            draw(),
            draw(),
            draw(),
            ["left", "right"][row % 2],
            row % 3
        )
    }));
    let file = Model::train(&table, brief(&JOBS, 1).label("class")).unwrap().into_file().unwrap();
    let description: Value = file.description(Model::KIND).unwrap();
    let (table, mut refused) = (sheet("x,square,noise,side\n,0.2,0.3,left\n1,1,,\n0,0,0,up\n"), 0);
    for pointer in pointers(&description, "") {
        let strays: [Value; 5] =
            [0.into(), (-1e300).into(), u64::MAX.into(), Value::Array(Vec::new()), Value::Null];
        for stray in strays {
            let mut changed = description.clone();
            *changed.pointer_mut(&pointer).unwrap() = stray;
            let add = |file: ModelFile, (name, network): (&str, &_)| {
                file.with_network(name, Clone::clone(network))
            };
            let changed = file.networks().fold(ModelFile::new(Model::KIND, &changed).unwrap(), add);
            let model = Model::from_file(&changed);
            refused += usize::from(matches!(model, Err(Error::Damaged)));
            if let Ok(Ok(rows)) = model.as_ref().map(|model| model.apply(&table)) {
                _ = (rows.score(), rows.encode(), rows.classify());
                _ = rows
                    .impute()
                    .map(|filled| [(0, 0), (1, 3)].map(|(row, at)| filled.get(row, at)));
            }
        }
    }
    assert!(refused > 10);
}
