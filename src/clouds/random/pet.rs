//! Names such as `gently-amber-heron`.

use itertools::Itertools;
use rand::seq::IteratorRandom;

use crate::model::schema::*;
use crate::model::{Json, Object};

const ADVERBS: &str = "\
    barely boldly briskly calmly clearly closely deeply dimly duly eagerly early easily evenly fairly finely firmly \
    fondly freely fully gently gladly greatly highly justly keenly kindly largely lately lightly loosely loudly \
    mainly mildly mostly nearly neatly newly nicely oddly openly partly plainly proudly purely quickly quietly rarely \
    really richly safely simply slowly softly solely stably surely swiftly truly vastly warmly wholly widely wildly \
    wisely";
const ADJECTIVES: &str = "\
    able active adept agile airy alert amber ample apt arctic ardent awake azure balmy blithe blue bold bonny brave \
    breezy brief bright brisk broad bronze busy calm candid casual cheery chief civil classy clean clear clever \
    cloudy cobalt comic cool copper coral cosmic cosy crisp curious dainty dapper daring dear decent deep deft dewy \
    direct dreamy driven dusky eager early earnest easy elder epic equal even exact fair famous fancy fast fine firm \
    fleet fluent fond frank free fresh frosty frugal funny fuzzy game gentle giant gifted glad glossy golden good \
    grand great green handy happy hardy hazel hearty heroic honest humble icy ideal indigo ivory jade jaunty jolly \
    jovial just keen kind large leafy level light limber lively lofty loyal lucid lucky lunar major mellow merry \
    mighty mild minty misty modern modest mossy native neat nimble noble novel oaken ochre olive open patient peppy \
    placid plucky plush polar polite prime prompt proud quick quiet rapid rare ready regal robust rosy round royal \
    ruby rugged rustic safe sage sandy secure serene sharp shiny silent silky silver simple sleek smart smooth snowy \
    snug sober solar solid sound spry stable steady stout strong sturdy subtle sunny super sure sweet swift tawny \
    tender tidy tiny true trusty upbeat urban valid vast velvet violet vital vivid warm wild windy wise witty woolly \
    worthy young zany zesty";
const ANIMALS: &str = "\
    adder alpaca ant auk avocet badger barbel bass bat bear beaver bee beetle bison bittern boar bobcat bream buffalo \
    bunting buzzard camel caribou carp cat chamois cheetah chough cicada clam cobra cod colt condor coot cougar \
    coyote crab crane cricket crow cuckoo curlew deer dingo dipper dodo dog dolphin donkey dove drake duck dugong \
    dunlin eagle eel egret eider eland elk emu ermine falcon fawn ferret finch firefly foal fox frog fulmar gannet \
    gazelle gecko gerbil gibbon giraffe gnu goat goose gopher grebe grouse gull guppy haddock hake halibut hamster \
    hare hawk heron herring hippo hoopoe hornet horse hound husky hyrax ibex ibis iguana impala jackal jaguar jay \
    kestrel kite kiwi koala koi krill kudu lamb lapwing lark lemur leopard limpet linnet lion lizard llama lobster \
    loon lynx macaw magpie mallard manatee mantis marlin marmot marten meerkat merlin mink minnow mole moose moth \
    mouse mule mullet narwhal newt ocelot octopus okapi orca oriole oryx osprey ostrich otter owl oyster panda \
    panther parrot pelican penguin perch petrel pigeon pika pike pipit plaice plover pony possum prawn puffin puma \
    python quail quokka rabbit raccoon raven ray rhino robin rook salmon sardine seal serval shark sheep shrew shrimp \
    skate skink sloth snail snipe sparrow squid stag stoat stork swan tapir teal tern thrush tiger toad toucan trout \
    tuna turbot turtle urchin vicuna viper vole wallaby walrus warbler wasp weasel whale wolf wombat wren yak zebra";

pub fn inputs() -> Block {
    Block::new([
        integer("length").range(1, 64).default(2).doc("The number of words."),
        text("prefix").length(1, 1024).doc("What comes before them."),
        // Not text, for which the empty string would mean the default.
        any("separator").default("-").doc("The text between them, which may be empty."),
    ])
}

pub fn generate(inputs: &Object) -> String {
    let length = inputs.get("length").and_then(Json::as_u64).unwrap_or(2);
    let separator = match inputs.get("separator") {
        Some(Json::String(text)) => text.clone(),
        other => other.map_or_else(|| "-".to_owned(), Json::to_string),
    };
    let word = |from_end| {
        let words = match from_end {
            0 => ANIMALS,
            1 => ADJECTIVES,
            _ => ADVERBS,
        };
        words.split(' ').choose(&mut rand::rng())
    };
    inputs.get("prefix").and_then(Json::as_str).into_iter().chain((0..length).rev().filter_map(word)).join(&separator)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_is_its_prefix_and_its_words() {
        let name = generate(json!({"length": 3, "prefix": "web", "separator": "_"}).as_object().unwrap());
        let (prefix, adverb, adjective, animal) = name.split('_').collect_tuple().unwrap();
        let lists = |list: &str, word| list.split(' ').contains(&word);
        assert!(
            prefix == "web" && lists(ADVERBS, adverb) && lists(ADJECTIVES, adjective) && lists(ANIMALS, animal),
            "{name}"
        );
    }

    #[test]
    fn every_word_suits_any_cloud_name() {
        let mut words = [ADVERBS, ADJECTIVES, ANIMALS].into_iter().flat_map(|list| list.split(' '));
        assert!(words.all(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase())));
    }
}
