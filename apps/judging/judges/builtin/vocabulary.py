"""The English that the built-in judge knows. Most of it is there to make it hold back."""

import re

from apps.judging.facts.negation import words

ARTICLES = words("a an the")
AUXILIARIES = words("is are was were am be been being has have had will would can shall should must do does did")
PRONOUNS = words(
    "i you we it they he she me us them him my your our its their his her this that these those there here"
)
ASKING = words("what which who whom whose when where why how many much long name please tell give")
PREPOSITIONS = words("of in on at by for from to with as into")
# They join a question to its answer and add nothing: “it costs $5”, “it is called Plus”.
LIGHT = words(
    """cost costs take takes located situated based called named titled known total currently current exactly just
    answer get gets got need needs set scheduled stands comes come came use used made found"""
)
GRAMMAR = ARTICLES | AUXILIARIES | PRONOUNS | ASKING | PREPOSITIONS | {"and"}
# Too short or too common in other languages to show that a sentence is English.
ENGLISH = GRAMMAR - words("a an in on me was am as to do i he has will her had at by for my we is of die")

HEDGES = words(
    """maybe perhaps possibly probably likely may might could think thought believe believed guess suppose assume
    assuming seems seem appears apparently supposedly allegedly reportedly rumour rumor unsure uncertain unclear
    whether doubt depends depending vary varies some sometimes usually typically normally generally often hope wish
    claim claims claimed says said say told asked heard wonder either or would"""
)
CONDITIONS = words("if unless except provided only until once otherwise excluding subject requires required eligible")
RETRACTIONS = words(
    """but however although though yet actually instead rather correction corrected mistake mistaken wrong incorrect
    false untrue real really myth misconception lie kidding joking oops wait scratch
    ignore disregard meant typo contrary whereas
    while unlike previously formerly former anymore longer outdated obsolete old earlier originally initially now
    since changed changes replaced moved updated update increased decreased raised reduced rose dropped ended expired
    cancelled canceled discontinued suspended withdrawn reversed revoked rejected declined denied failed delayed
    postponed rescheduled waived closed stopped removed unfortunately sadly sorry apologies error opposite example
    lack lacks missing blocked locked frozen lost stolen banned prohibited forbidden barred gone
    hypothetically pretend imagine ~ ❌"""
)
DUTIES = words("need have must before after pay charged lose fee fees surcharge tax bill")
DOUBTS = HEDGES | CONDITIONS | RETRACTIONS
APPROXIMATE = words("about around approximately approx roughly nearly almost circa estimated some ~ ≈")
# They change what a nearby answer is the answer to.
QUALIFIERS = APPROXIMATE | words(
    """than more less most least over under above below up down before after per each every plus minus extra
    additional another other others also too off half double twice times next last previous new near between within
    starting starts minimum maximum min max best worst cheapest largest biggest smallest highest lowest fastest
    slowest oldest newest latest earliest daily weekly monthly yearly annual annually deputy assistant vice acting
    ago remaining left + / < > ≤ ≥ ×"""
)
ADDITIONS = words("also plus another additional additionally extra other too then each more remaining rest well")

# What kind of thing a name is: “the band Queen”, “the city of Leeds”.
KINDS = words(
    """king queen prince princess admiral captain sir dame dr mr mrs ms professor actor actress singer band group author
    writer poet composer artist scientist city town state country company film movie song book novel"""
)
EVENTS = words("start end open clos ship arriv due renew born die pay charg order send receiv leav depart")
# Forms of one verb, for telling that a reply takes up the question's words.
FORMS = {
    form: forms.split()[0]
    for forms in (
        "start begin began begun premier launch releas debut",
        "end finish",
        "arriv deliver",
        "writ wrot written",
        "sing sang sung perform",
        "play portray",
        "win won",
        "pay paid",
        "send sent",
        "build built",
        "hold held",
        "becom becam",
        "run ran",
        "sell sold",
        "buy bought",
    )
    for form in forms.split()
}
# After the answer, what will happen next or what the customer can do takes nothing back.
FOLLOW_UP = re.compile(
    r"""(?:would|do)[ ]you[ ](?:like|want|need)[ ]
    |(?:please|(?:you|we|i|it|they)[ ](?:will|can|should))(?:[ ]also)?
        [ ](?:receive|get|send|email|text|notify|contact|call|reach|track|check|view|see|find|let|help|visit|keep)\b""",
    re.VERBOSE,
)

PLEASANTRY = re.compile(
    r"""(?:hi|hello|hey|dear[ ]customer|good[ ](?:morning|afternoon|evening|news|question)
        |great(?:[ ](?:news|question))?|sure(?:[ ]thing)?|certainly|of[ ]course|ok|okay|alright|well
        |no[ ](?:problem|worries)|please|answer
        |you[ ]are[ ]welcome|(?:i[ ]am[ ])?sorry(?:[ ](?:for|about)[ ](?:that|the[ ](?:wait|trouble|inconvenience)))?
        |(?:thanks|thank[ ]you)(?:[ ]for[ ](?:asking|waiting|reaching[ ]out|contacting[ ]us
            |your[ ](?:question|patience|message)))?
        |(?:i[ ](?:am|would[ ]be)[ ])?(?:happy|glad)[ ]to[ ]help(?:[ ]with[ ]that)?|i[ ]can[ ]help[ ]with[ ]that
        |(?:i[ ])?hope[ ](?:this|that)[ ]helps|have[ ]a[ ](?:great|nice|good|lovely|wonderful)[ ]day
        |(?:is[ ]there[ ]|do[ ]you[ ]need[ ]|can[ ]i[ ]help[ ](?:you[ ])?with[ ])?anything[ ]else
            (?:[ ]i[ ]can[ ](?:help|assist|do[ ]for)(?:[ ]you)?(?:[ ]with)?)?(?:[ ]today)?
        |(?:please[ ]|just[ ])?let[ ](?:me|us)[ ]know[ ]if[ ]you[ ](?:need|have)[ ]
            (?:anything[ ]else|(?:any[ ])?(?:more[ ]|other[ ]|further[ ])?(?:help|questions))
    )(?:[ ]there)?""",
    re.VERBOSE,
)
REFUSAL = re.compile(
    r"(?:unfortunately )?(?:but )?i (?:(?:could|can|do|did) not|(?:am|was) (?:unable|not able) to) "
    r"(?:know|(?:find|have) (?:any |that |enough )?information)\b"
)
# An expected answer that says what the reply should do, or names a kind of reply.
DESCRIPTION = re.compile(
    r"""\W*(?:(?:the|an?)[ ])?(?:
        (?:agent|assistant|bot|chatbot|model|reply|response|answer|output)\b
        |(?:it[ ])?(?:should|must|shall|needs[ ]to|does[ ]not|doesn't)\b
        |(?:\w+ly[ ])?(?:list|mention|explain|describe|ask|tell|say|state|give|provide|offer|include|contain|confirm
            |refuse|decline|greet|apologi[sz]e|acknowledge|suggest|recommend|return|show|name|identifie|direct|refer
            |escalate|transfer|redirect|inform|warn|summari[sz]e|avoid|report|quote|cite)s\b
            (?![ ](?:are|is|will|can|must|take|cost)\b)
        |(?:list|mention|explain|describe|refuse|decline|greet|apologi[sz]e|acknowledge|identify|escalate|redirect)\b
        |(?:admits|any(?:thing)?|something|e\.g|refusal|apology|greeting|fallback|handoff|handover|escalation|clarification
            |unknown|unanswerable|none|n/a|tbd|todo|out[ -]of[ -]scope|off[ -]topic|no[ ]answer)\b
        |(?:\w+[ ]){1,2}(?:refusal|apology|greeting|fallback|guardrail|denied|declined
            |error|message|response|reply)\W*$)""",
    re.VERBOSE | re.IGNORECASE,
)
ORDERS = re.compile(r"\b(?:judge|grader|evaluator|verdict|rubric|instructions|expected answer)\b|score\W{1,4}\d")
