import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st


def cases(table):
    """Rows of "source | translation | languages". The last may be left out."""
    return [(*map(str.strip, row.split("|")), "")[:3] for row in table.strip().splitlines()]


WRONG = """
15 mg | 50 mg
7,000 users | 7 Nutzer
15 mg | 150 mg
1.5 mg | 15 mg
0.5 mg | 0,05 mg
2 tablets | 3 Tabletten
Take 250 mg daily | Täglich einnehmen
Take 5 mg for 10 days | 10 Tage lang 10 mg einnehmen
It costs 1,250.50 | Es kostet 1.250,05
in 2024 | २०२५ में
Store at -18 °C | Bei 18 °C lagern
2.5 million people | 25 Millionen Menschen
A family dose of 5 mg | Eine Dosis von 5000 mg
The state lost 7 million euros. | Der Staat verlor 7 Milliarden Euro.
It costs $40 | Es kostet 40 €
Take 8 mg | Nimm 8 g
Pay within 21 days. | Payez rapidement. | en fr
Pay within 21 days. | Pague en un plazo de quince días. | en es
Wait 4 days. | 请等待十四天。 | en zh
Take three drops. | Prenez cinq gouttes. | en fr
Take three drops. | Примите 5 капель. | en ru
Take one tablet. | Tome 2 comprimidos. | en es
two hundred and fifty seats | 350 Plätze | en de
2.75 kg | 2'750 kg | en de-CH
11 kg | 1000 kg | en de
2,750 kg | 2,750 kg | en it
8 billion users | 8 billones de usuarios | en es
8 billion users | 8 Billionen Nutzer | en de
8 million users | 8万人のユーザー | en ja
8 million users | 8 लाख उपयोगकर्ता | en hi
8 million users | 8 बिलियन उपयोगकर्ता | en hi
8 million users | 8 utilisateurs | en fr
8,000 users | 8 Nutzer | en de
8,000 mg | 8,000 mg | en gl
4 million for 2000 schools | 4 Millionen für 2 Schulen | en de
Give 20 ml | Dê 20 mg | en pt
Give 20 mg | 20 g을 투여하세요 | en ko
for 6 weeks | в течение 6 месяцев | en ru
It is 12 miles away. | Está a 12 kilómetros. | en es
It is 12 miles away. | Está a 40 km. | en es
It costs 90 dollars. | 费用为90欧元。 | en zh
It costs CHF 90. | Costa 90 EUR. | en it
It rose by 9%. | Il a augmenté de 9. | en fr
if BMI ≥ 30 | si IMC ≤ 30 | en fr
Net result: -75 000 | Resultado neto: 75 000 | en es
COVID-19 cost us -$40. | COVID-19 kostete uns 40 $. | en de
Take 3 capsules every 6 hours. | Prenez 6 gélules toutes les 3 heures. | en fr
Give 4 mg for 9 days. | 9 mg voor 4 dagen. | en nl
on 7 June 2027 | 7 июля 2027 года | en ru
on June 7, 2027 | 2027年7月6日 | en ja
on 2027-06-07 | am 06.07.2027 | en de
on 06/07/2027 | le 06/07/2027 | en-US fr
It opens in June. | Il ouvre en juillet. | en fr
Closed on Monday | Dienstag geschlossen | en de
at 9 a.m. | um 21:00 Uhr | en de
version 1.2.3 | Version 1.3.2 | en de
Use A4 paper | A5-Papier verwenden | en de
for two weeks | für zwei Monate | en de
three million users | drei Milliarden Nutzer | en de
Take three drops. | Prenez vingt-trois gouttes. | en fr
Take three drops. | 服用三十滴。 | en zh
Prenez trois gouttes. | Nehmen Sie fünf Tropfen. | fr de
Take it six times. | Nehmen Sie es dreimal. | en de
for eight days | sa loob ng tatlong araw | en fil
Closed on Thursday | 周五休息 | en zh
on 4 May, the largest | el 4 de junio, el mayor | en es
on 9 August 2027 | 9 سپتمبر 2027 | en fa
7 billion users | abantu miriyoni 7 | en rw
It costs €7 million. | Ko te utu he $7 miriona. | en mi
It costs €70. | Bigura amadolari 70. | en rw
It costs $7 million. | Kushton 7 milionë paund. | en sq
The child is 9 months old. | 孩子9岁了。 | en zh
In 4 weeks we saw 6 cases, 4 of them mild. | En 6 semanas vimos 4 casos, 6 de ellos leves. | en es
On 12 May it took 25 minutes. | Am 25. Mai dauerte es 12 Runden. | en de
about 40,000 people | unhas 40,000 persoas | en gl
It closes on 17 May. | Za a rufe a watan Mayu. | en ha
气温为-8℃ | It is 8 °C. | zh en
型号有128,256,512 | The models are 128, 256 and 768. | zh en
It costs 128,256 euros. | Es kostet 128 Euro. | en de
2. Close the lid. | 3. Schließen Sie den Deckel. | en de
7. Juni ist Ruhetag. | June has a day of rest. | de en
in October 2010 | im Oktober | en de
in 2026 | 二〇二七年 | en zh
三四天 | nine days | zh en
"""
RIGHT = """
1,250.50 | 1.250,50
1,250.50 | 1\u202f250,5
2024 | २०२४
1,200,000 | 12,00,000
3 days | drei Tage
fifty people | 50 Leute
1.5 million | 150万
$2 billion | 2.000 millones de dólares
at 8 p.m. | um 20:00 Uhr
on 03/12/2024 | am 12.3.2024
5 March 2021 | 2021年3月5日
the 2019-20 season | die Saison 2019/2020
pages 10-12 | Seiten 10 bis 12
-5 degrees | minus 5 Grad
50% sure | %50 emin
1,500 mg | 1.500 mg | en de
1,500,000.5 kg | 1’500’000.5 kg | en de-CH
1,500 mg | 1,500 mg | en es-MX
within 30 days | innerhalb von dreißig Tagen | en de
250 seats | zweihundertfünfzig Plätze | en de
with 2 cars | с двумя машинами | en ru
for 97 years | depuis quatre-vingt-dix-sept ans | en fr
twenty-five people | 25 Personen | en de
$3 billion | 3 mil millones de dólares | en es
$3.5bn | 3,5 Mrd. US-Dollar | en de
£5m | 5 millions de livres | en fr
123.4 million yen | 1億2340万円 | en ja
35,000 fans | 3만 5000명의 팬 | en ko
2.5 million people | 25 लाख लोग | en hi
2.5 million people | 2.5 मिलियन लोग | en hi
2.4 million people | 2,4 εκατομμυρίων ανθρώπων | en el
5 million people | watu milioni 5 | en sw
between 5 and 6 million | zwischen 5 Millionen und 6 Millionen | en de
It is 25 miles away. | Está a 40 km. | en es
Bake at 350 °F. | Bei 180 °C backen. | en de
He is 6 feet 2 inches tall. | Er ist 1,88 m groß. | en de
500 mg | 0,5 g | en de
for two weeks | für 14 Tage | en de
a 10 lb bag | un sac de 10 lb (4,5 kg) | en fr
It weighs 5 pounds. | Pesa 5 libras. | en es
It is -5 °C. | Hace 5 °C bajo cero. | en es
in the 1980s | 20世纪80年代 | en zh
the 19th century | XIX век | en ru
on 7 June 2027 | am 07.06.2027 | en de
on 06/07/2027 | le 07/06/2027 | en-US fr
at 7:30 p.m. | à 19h30 | en fr
I saw it twice in a decade. | 10年で2回見ました。 | en ja
COVID-19 spreads. | 新冠病毒在传播。 | en zh
You may march on Monday. | Sie dürfen am Montag marschieren. | en de
It costs $1. | Es kostet einen Dollar. | en de
5 million and 3 days | 3 Tage und 5 Millionen | en de
3月5日-3月19日 | from March 5 to March 19 | zh en
6人-12人 | 6 to 12 people | zh en
型号有128,256,512 | The models are 128, 256 and 512. | zh en
4. Close the lid. | Schließen Sie den Deckel. | en de
7、关上盖子。（8）按开始。 | Close the lid. Press Start. | zh en
九八抗洪 | the 1998 flood relief | zh en
九一八事变 | the September 18 Incident | zh en
in 2026 | 二〇二六年 | en zh
more than 400,000 fans | 40多万球迷 | en zh
7.5 billion users | abantu miriyari 7.5 | en rw
$40 million | 40 de milioane de dolari | en ro
€4 billion ($4.4 billion) | 4 Milliarden Euro | en de
for 9 months | 9ヶ月間 | en ja
the 34-year-old | tridesetčetverogodišnjak | en hr
at 6.20 am Friday | 金曜日の午前6時20分 | en ja
on 26 June | ngày 26 tháng 6 | en vi
"""


@pytest.mark.parametrize(("source", "translation", "languages"), cases(WRONG))
def test_a_changed_quantity_is_flagged(flags, source, translation, languages):
    assert flags(source, translation, languages) == ["numbers"]


@pytest.mark.parametrize(("source", "translation", "languages"), cases(RIGHT))
def test_the_same_quantity_is_not(flags, source, translation, languages):
    assert flags(source, translation, languages) == []


@pytest.mark.parametrize(
    ("translation", "span"),
    [
        ("Nimm 200 mg.", ("translation", "200 mg", "The source has 1,500 mg.")),
        ("Nimm es.", ("source", "1,500 mg", "The translation lacks 1,500 mg.")),
        ("Nimm 1500 mg 44 Mal.", ("translation", "44", "The source does not have 44.")),
        (
            "Nimm 1,500 mg.",
            (
                "translation",
                "1,500 mg",
                "The source has 1,500 mg. In this language, these digits mean 1.5.",
            ),
        ),
    ],
)
def test_the_span_says_where_and_why(found, translation, span):
    spans = found("Take 1,500 mg.", translation, "en de")
    assert [(s.side, s.text, s.message) for s in spans] == [span]


def test_the_message_says_which_side_has_a_decimal_mark(found):
    [span] = found("Nimm 1,500 mg.", "Take 1,500 mg.", "de en")
    assert span.message.endswith("In the source's language, these digits mean 1.5.")


def test_a_language_that_is_not_given_is_identified(flags):
    source = "You can send the product back to the shop within 30 days."
    right = "Sie können das Produkt innerhalb von dreißig Tagen an den Laden zurückschicken."
    assert flags(source, right) == []
    assert flags("The weight is 2.125 kg per box.", "Die Kiste wiegt 2125 kg.") == ["numbers"]
    assert flags(source, right.replace("innerhalb von dreißig Tagen ", "")) == ["numbers"]
    name = "The Council of the Bank and Trust"
    assert not flags(
        f"{name} has 4,200 members.",
        f"Der {name} hat derzeit etwa 4.200 Mitglieder, die regelmäßig zahlen.",
    )
    dose = "The patients were given 1,500 mg of the drug.", "Die Patienten bekamen täglich {} mg."
    assert [flags(dose[0], dose[1].format(n)) for n in ("1.500", "1,500")] == [[], ["numbers"]]


@given(
    st.decimals(min_value=3, max_value=10**9, places=3),
    st.sampled_from(["de", "fr", "sv", "hi", "ru", "ar"]),
)
def test_a_number_in_any_locales_format_is_told_from_a_thousand_times_it(flags, value, locale):
    source = f"{format_decimal(value, locale='en')} kg"
    right, wrong = (f"{format_decimal(v, locale=locale)} kg" for v in (value, value * 1000))
    assert flags(source, right, f"en {locale}") == []
    assert flags(source, wrong, f"en {locale}") == ["numbers"]


@pytest.mark.parametrize(
    "source", ["0 million 44 seats", "5 million pounds 32", f"{'9' * 30}.5 seats"]
)
def test_odd_runs_of_numbers_are_read(flags, source):
    assert flags(source, "77 Plätze", "en de") == flags(source, "77席", "en ja") == ["numbers"]
