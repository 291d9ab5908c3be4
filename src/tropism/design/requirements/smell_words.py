"""General lists of doubtful words, for what the training texts do not hold. `_` joins a phrase."""

from tropism.text.words import word_set

SURE = {
    "subjective": word_set(
        """easy easily simple intuitive intuitively user-friendly user_friendly friendly fast quick
        rapid efficient effective adequate appropriate suitable reasonable acceptable good nice
        attractive pleasant convenient comfortable robust flexible seamless modern elegant
        state-of-the-art state_of_the_art cost-effective cost_effective satisfactory
        straightforward usable reliable lightweight timely easy-to-use self-explanatory ergonomic
        beautiful appealing excellent important useful high-quality cheap affordable"""
    ),
    "ambiguous": word_set(
        """approximately roughly almost nearly usually normally typically generally often
        frequently sometimes occasionally rarely quickly rapidly promptly efficiently effectively
        adequately appropriately properly reasonably significantly significant sufficiently
        seamlessly smoothly regularly periodically mostly very extremely minimal and/or clearly"""
    ),
    "loophole": word_set(
        """if_possible where_possible when_possible wherever_possible whenever_possible
        as_far_as_possible as_much_as_possible as_soon_as_possible if_necessary where_necessary
        when_necessary as_necessary if_needed as_needed when_needed if_appropriate as_appropriate
        where_appropriate when_appropriate if_applicable as_applicable where_applicable
        if_practical where_practical if_practicable where_practicable if_feasible where_feasible
        to_the_extent best_effort best_efforts ideally preferably if_time_permits"""
    ),
    "unverifiable": word_set(
        """etc and_so_on not_limited_to tbd tbc to_be_determined to_be_defined sufficient enough
        several various numerous many minimise minimize maximise maximize optimise optimize"""
    ),
    "superlative": word_set(
        """best worst fastest quickest easiest simplest highest lowest greatest cheapest safest
        optimal optimum"""
    ),
    "comparative": word_set("better worse faster quicker easier simpler slower cheaper safer"),
    "uncertain": word_set("may might could"),
}
"""Always reported, unless the labelled texts show that the word is mostly harmless."""

LIKELY = {
    "subjective": word_set(
        """clear large small big short long high low normal relevant special specific certain safe
        secure stable slow huge basic advanced complex critical essential major minor proper
        sensible meaningful understandable readable accessible responsive scalable powerful smart
        familiar obvious evident consistent similar typical usual common poor bad strong weak
        wide broad heavy loud quiet accurate precise recent old new necessary standard general
        particular distinct distinctive automatic partial comprehensive concise legible"""
    ),
    "ambiguous": word_set(
        """at_least immediately soon currently recently directly automatically mainly largely
        particularly commonly too rather quite fairly relatively minimum maximum eventually
        correctly accurately continuously instantly simultaneously"""
    ),
    "unverifiable": word_set(
        """possible multiple some few including include includes such variety as_required
        support detail details limited improve enhance facilitate handle different"""
    ),
    "superlative": word_set("most least largest smallest shortest longest latest nearest newest"),
    "comparative": word_set(
        """more less fewer higher lower greater larger smaller bigger longer shorter earlier
        rather_than"""
    ),
    "negative": word_set("not no never neither nor none cannot can't won't shouldn't mustn't"),
    "pronoun": word_set(
        """it its they them their this that these those which other others another such he she
        him his her something anything someone anyone everything"""
    ),
    "uncertain": word_set("should can would ought"),
}
"""Reported where the model finds it likely."""

NOT_HEDGES = word_set(
    """must should shall can cannot would could may might will if or either whether unless and
    provided providing assume assuming expected estimated indicate indicates indicated indicating
    possible potential proposed considered suggest suggested want wants wish wishes"""
)
"""Cues of doubt elsewhere, but plain words, or smells of another kind, in a requirement."""
