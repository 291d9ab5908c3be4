"""Common English verbs and their forms."""

_VERBS_ONLY = """
abolish abrogate absorb accelerate accept accompany accumulate achieve acquire activate adapt add
adhere adjust administer adopt affect agree allow alleviate alter ameliorate amplify analyse analyze
antagonize appear apply argue arise ask assemble assess assign assist associate assume attach
attenuate attract attribute augment avoid become begin behave believe belong bind break bring build
buy calculate carry catalyse catalyze characterize choose clarify cleave coincide combine come
compare compensate compete comprise compute conclude confer confirm connect consider consist
constitute consume contain continue contribute convert cooperate correlate correspond counteract
create cure define degrade delete deliver demonstrate deny depend deplete deregulate derive describe
destabilize destroy detect determine develop die differ differentiate diminish disappear discover
discuss disrupt dissolve distinguish disturb divide down-regulate downregulate draw drive eat elevate
elicit eliminate elucidate emerge emit employ enable encode encourage engage enhance enjoy ensure
enter eradicate erode establish evaluate evoke evolve exacerbate examine exceed exclude exert exhibit
exist expand expect explain explore expose express extend facilitate fail feel find follow forget
generate get give go govern grow happen harbor hate hear hinder hold hypothesise hypothesize identify
illustrate imagine impair impede implicate imply impose improve inactivate include incorporate
indicate induce infect infer inform inhibit initiate inject interact interfere introduce invade
investigate involve keep kill know learn leave let localize locate lose maintain make manage mediate
meet migrate mimic minimize mitigate modify modulate necessitate neutralize notify observe obtain
occupy occur offer operate oppose originate outperform overcome overexpress participate pay perform
permit persist phosphorylate pollute possess postulate potentiate precede preclude predict
predispose prefer prepare preserve presume prevent proceed produce proliferate prolong promote
propose protect prove provide provoke put raise reach react read receive recognise recognize
recommend recover recruit reduce refer reflect regulate reject relate relieve rely remain remember
remove render replace replicate represent repress require resemble reside resist resolve respond
restore restrict retain reveal reverse say secrete see seek seem select sell send sensitize serve
specify speculate stabilize stimulate strengthen submit suffer suggest suppose suppress surround
survive sustain synergize synthesize take teach tell tend think threaten transactivate transcribe
transduce transfect transform translocate transmit treat try undergo underlie understand up-regulate
upregulate use utilize vary verify want warn collaborate perturb retard halt hamper lessen obstruct thwart weaken win wonder worsen write
"""
_ALSO_NOUNS = """
account act address aim arrest attack benefit block boost call cause change check claim close
control cost cover crack cut damage decline decrease delay disable display double doubt drop end
estimate fall favor favour feed fit flood flow force form function fuel guess harm heat help highlight
hit hope impact increase influence lack lead lift like limit link load look love lower mark mask match
mean measure move need note open overlap pass play point power present process prompt pump record
release repair report rescue rest result return rise rule run save set share shift show signal
silence slow speed spread start state stay stop store study supply support suspect switch target test
transfer transport trigger turn work yield
"""
_IRREGULAR = """
arise:arose:arisen become:became:become begin:began:begun bind:bound:bound break:broke:broken
bring:brought:brought build:built:built buy:bought:bought choose:chose:chosen come:came:come
draw:drew:drawn drive:drove:driven eat:ate:eaten fall:fell:fallen feed:fed:fed feel:felt:felt
find:found:found forget:forgot:forgotten get:got:got give:gave:given go:went:gone grow:grew:grown
hear:heard:heard hold:held:held keep:kept:kept know:knew:known lead:led:led lose:lost:lost
make:made:made mean:meant:meant meet:met:met overcome:overcame:overcome pay:paid:paid
prove:proved:proven rise:rose:risen run:ran:run say:said:said see:saw:seen seek:sought:sought
sell:sold:sold send:sent:sent show:showed:shown take:took:taken teach:taught:taught tell:told:told
think:thought:thought undergo:underwent:undergone understand:understood:understood win:won:won
write:wrote:written
"""
_DOUBLING = frozenset(
    """begin confer control cut drop emit fit forget get hit infer let occur overlap permit prefer
    put refer run set stop submit transfer transmit win""".split()
)
_PASTS = {base: rest for base, *rest in (row.split(":") for row in _IRREGULAR.split())}


def forms(verb: str) -> dict[str, str]:
    """Each form of a verb, and its name: base, s, ing, ed, or an irregular past or participle.

    >>> list(forms("imply"))
    ['implies', 'implying', 'implied', 'imply']
    """
    soft_y = verb[-1] == "y" and verb[-2] not in "aeiou"
    root = verb + verb[-1] if verb in _DOUBLING else verb.removesuffix("e")
    hissing = verb.endswith(("s", "sh", "ch", "x", "o"))
    found = {
        verb[:-1] + "ies" if soft_y else verb + ("es" if hissing else "s"): "s",
        (verb if verb.endswith("ee") else root) + "ing": "ing",
    }
    past, participle = _PASTS.get(verb, [(verb[:-1] + "i" if soft_y else root) + "ed"] * 2)
    found |= {past: "ed"} if past == participle else {past: "past", participle: "participle"}
    return found | {verb: "base"}


FORMS = {
    form: (name, also_noun)
    for verbs, also_noun in ((_VERBS_ONLY, False), (_ALSO_NOUNS, True))
    for verb in verbs.split()
    for form, name in forms(verb).items()
}
"""The name of each known form, and whether the verb is also a noun."""
