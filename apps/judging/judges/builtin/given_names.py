"""Common given names. They tell “Maria Lopez”, a person, from “Lost Property”, which could go by other words."""

from apps.judging.facts.negation import words

GIVEN_NAMES = words(
    """aaron abigail adam adrian ahmed aisha alan albert alex alexander alexandra alfred ali alice alicia alison amanda
    amelia amir amit amy ana andre andrea andrew andy angela anita ann anna anne annie anthony antonio arjun arnold
    arthur ashley audrey barbara barry ben benjamin bernard beth betty beverly bill billy bob bobby bonnie brad bradley
    brandon brenda brendan brian brittany bruce bryan caleb cameron carl carla carlos carmen carol caroline carolyn
    carrie catherine charles charlie charlotte cheryl chloe chris christina christine christopher cindy claire clara
    claudia colin connor craig cynthia dan dana daniel danielle danny darren dave david dean debbie deborah denise
    dennis derek diana diane diego dmitri dominic don donald donna doris dorothy doug douglas dylan ed eddie edgar edith
    edward eileen elaine eleanor elena elijah elizabeth ella ellen emily emma eric erica erin ernest ethan eugene eva
    evan evelyn fatima felix fernando fiona frances francesco francis francisco frank fred frederick gabriel gary gavin
    gemma geoffrey george gerald gina giovanni glen glenn gloria gordon graham greg gregory hannah hans harold harriet
    harry hassan heather helen henry herbert hiroshi howard hugh hugo ian ibrahim irene isaac isabel isabella ivan jack
    jackie jacob jacqueline jacques jake james jamie jan jane janet janice jared jason javier jay jean jeff jeffrey
    jennifer jenny jeremy jerry jesse jessica jill jim jimmy joan joanna joanne joe joel johann john johnny jon jonathan
    jorge jose josé joseph josh joshua joyce juan judith judy julia julian julie justin karen karl kate katherine
    kathleen kathryn kathy katie keith kelly ken kenneth kenny kevin kim kimberly kristen kurt kyle larry laura lauren
    lawrence lee leo leon leonard leslie lewis liam lily linda lindsay lisa liz lois louis louise lucas lucy luis luke
    lynn madison malcolm manuel marc marco marcus margaret maria marie marilyn mario marion mark martha martin mary matt
    matthew maureen maurice megan melanie melissa mia michael michel michelle miguel mike miranda mohammed molly monica
    muhammad nancy naomi natalie natasha nathan neil nicholas nick nicola nicole nigel nina noah noel nora norman olga
    oliver olivia omar oscar owen pablo pamela patricia patrick paul paula pedro peggy pete peter phil philip phillip
    pierre priya rachel rahul raj ralph randy ray raymond rebecca ricardo richard rick ricky rita rob robert roberto
    robin rod rodney roger ron ronald rosa ross roy russell ruth ryan sally sam samantha samuel sandra sara sarah scott
    sean sebastian sergei seth shane shannon sharon shawn sheila shirley simon sofia sophia sophie stanley stefan
    stephanie stephen steve steven stuart sue susan suzanne sylvia tara ted teresa terry theodore theresa thomas tim
    timothy tina toby todd tom tommy tony tracy travis trevor tyler valerie vanessa vera veronica victor victoria
    vincent vivian vladimir walter warren wayne wei wendy william willie yuki yusuf zachary zoe"""
)
