"""What a quantity may count, and how units convert. Their names in each language are CLDR's."""

import math
from typing import NamedTuple

PERCENT, CELSIUS, FAHRENHEIT = "concentr-percent", "temperature-celsius", "temperature-fahrenheit"
# The roles of a number in a date or a time are treated as units, so that a swap is a conflict.
DAY, MONTH, WEEKDAY, AM, PM = "date-day", "date-month", "weekday", "clock-am", "clock-pm"
PERIODS = frozenset(f"duration-{name}" for name in ("day", "week", "month", "year"))


class Size(NamedTuple):
    dimension: str
    factor: float
    # Units of one system convert exactly. Between systems, a translator rounds.
    system: str


def _sizes(category: str, system: str, dimension: str = "", **factors: float) -> dict[str, Size]:
    return {
        f"{category}-{name.replace('_', '-')}": Size(dimension or category, factor, system)
        for name, factor in factors.items()
    }


# By CLDR's identifiers. A speed counts as its distance, since "per hour" may stand anywhere.
SIZES = {
    **_sizes("length", "SI", nanometer=1e-9, micrometer=1e-6, millimeter=1e-3, centimeter=0.01),
    **_sizes("length", "SI", meter=1, kilometer=1e3),
    **_sizes("length", "US", inch=0.0254, foot=0.3048, yard=0.9144, mile=1609.344),
    **_sizes("length", "sea", nautical_mile=1852),
    **_sizes("speed", "SI", "length", kilometer_per_hour=1e3),
    **_sizes("speed", "US", "length", mile_per_hour=1609.344),
    **_sizes("speed", "second", "length", meter_per_second=3600),
    **_sizes("speed", "sea", "length", knot=1852),
    **_sizes("area", "SI", square_centimeter=1e-4, square_meter=1, hectare=1e4),
    **_sizes("area", "SI", square_kilometer=1e6),
    **_sizes("area", "US", square_foot=0.09290304, acre=4046.8564224, square_mile=2589988.110336),
    **_sizes("mass", "SI", microgram=1e-6, milligram=1e-3, gram=1, kilogram=1e3, tonne=1e6),
    **_sizes("mass", "US", ounce=28.349523125, pound=453.59237, stone=6350.29318, ton=907184.74),
    **_sizes("volume", "SI", milliliter=1e-3, centiliter=0.01, deciliter=0.1, liter=1),
    **_sizes("volume", "SI", cubic_centimeter=1e-3, cubic_meter=1e3),
    **_sizes("volume", "US", fluid_ounce=0.0295735, cup=0.236588, pint=0.473176, gallon=3.785412),
    **_sizes("volume", "spoon", teaspoon=0.005, tablespoon=0.015),
    **_sizes("duration", "clock", millisecond=1e-3, second=1, minute=60, hour=3600),
    **_sizes("duration", "clock", day=86400, week=604800),
    **_sizes("duration", "calendar", month=2629800, year=31557600, decade=315576000),
    **_sizes("digital", "SI", kilobit=125, megabit=125e3, gigabit=125e6),
    **_sizes("digital", "SI", byte=1, kilobyte=1e3, megabyte=1e6, gigabyte=1e9, terabyte=1e12),
    **_sizes("frequency", "SI", hertz=1, kilohertz=1e3, megahertz=1e6, gigahertz=1e9),
    **_sizes("power", "SI", milliwatt=1e-3, watt=1, kilowatt=1e3, megawatt=1e6, gigawatt=1e9),
    **_sizes("power", "US", horsepower=745.7),
    **_sizes("energy", "SI", kilojoule=1e3, kilowatt_hour=3.6e6),
    **_sizes("energy", "US", kilocalorie=4184),
    **_sizes("electric", "SI", "current", milliampere=1e-3, ampere=1),
    **_sizes("electric", "SI", "voltage", volt=1),
    **_sizes("pressure", "SI", hectopascal=100, kilopascal=1e3, megapascal=1e6),
    **_sizes("pressure", "SI", millibar=100, bar=1e5),
    **_sizes("pressure", "US", pound_force_per_square_inch=6894.757),
    **_sizes("concentr", "SI", percent=0.01, permille=1e-3),
    **_sizes("temperature", "SI", celsius=1),
    **_sizes("temperature", "US", fahrenheit=5 / 9),
}
# What CLDR's name for a unit may also mean: a ton is of either size, and degrees of either scale.
MEANINGS = {
    **{unit: (unit,) for unit in SIZES},
    **dict.fromkeys(("mass-ton", "mass-tonne"), ("mass-ton", "mass-tonne")),
    "angle-degree": (CELSIUS, FAHRENHEIT),
}
# What a translator converts a unit into. A number may be that even if its unit was not read.
USUAL_CONVERSIONS = {
    "length-inch": ("length-centimeter", "length-millimeter"),
    **dict.fromkeys(("length-foot", "length-yard"), ("length-meter", "length-centimeter")),
    **dict.fromkeys(("length-mile", "speed-mile-per-hour"), ("length-kilometer",)),
    "area-square-foot": ("area-square-meter",),
    "area-square-mile": ("area-square-kilometer",),
    "area-acre": ("area-hectare", "area-square-meter"),
    **dict.fromkeys(("mass-pound", "mass-stone"), ("mass-kilogram",)),
    "mass-ounce": ("mass-gram",),
    "volume-gallon": ("volume-liter",),
    FAHRENHEIT: (CELSIUS,),
    "duration-decade": ("duration-year",),
    "duration-week": ("duration-day",),
}
_ROUNDING = 0.05


def dimension(unit: str) -> str:
    """A currency is its ISO code."""
    if unit in SIZES:
        return SIZES[unit].dimension
    return "currency" if unit.isupper() else unit.partition("-")[0]


def is_conversion(value: float, unit: str, other_value: float, other_unit: str) -> bool:
    """Whether two amounts are the same, such as 10 miles and 16 km."""
    size, other = SIZES.get(unit), SIZES.get(other_unit)
    if not size or not other or size.dimension != other.dimension or unit == other_unit:
        return False
    converted = value * size.factor / other.factor
    if size.system == other.system:
        return math.isclose(converted, other_value)
    candidates = [converted]
    if size.dimension == "temperature":  # a difference, or else a point on the scale
        candidates.append(converted + 32 if unit == CELSIUS else (value - 32) * size.factor)
    # 1 mile may be 2 km, but 1 yard is 1 m only by rounding, and 1 kg is never 1 lb.
    return any(
        math.isclose(candidate, other_value, rel_tol=_ROUNDING)
        or (other_value != value and other_value != 0 and round(candidate) == other_value)
        for candidate in candidates
    )
