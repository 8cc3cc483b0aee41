"""Cases that convert their units or hold fractions, as MATPOWER's distribution cases do."""

import math

import pytest

from nightloop.problem.packing import pack

BUS_NAMES = (
    "[PQ, PV, REF, NONE, BUS_I, BUS_TYPE, PD, QD, GS, BS, BUS_AREA, VM, ...\n VA, BASE_KV] = idx_bus;\n"
)


@pytest.mark.parametrize(
    "conversion",
    [
        BUS_NAMES + "mpc.bus(:, [PD, QD]) = mpc.bus(:, [PD, QD]) / 1e3;",
        "define_constants\nmpc.bus(:,[PD QD])=mpc.bus(:,[PD QD])./1000",
        "kilo = 10^3, mpc.bus(:, 3:4) = mpc.bus(:, 3:4) / kilo; % to MW",
        "[~, ~, ~, ~, ~, ~, P, Q] = idx_bus();\nmpc.bus(2:3, [P Q]) = mpc.bus([2 3], [P Q]) / 1000;",
    ],
)
def test_loads_in_kilowatts_give_the_plain_case(read, sample, instance, conversion):
    in_kilowatts = sample.replace("\t50\t10", "\t50000\t10000").replace("120\t30", "120000\t30000")
    assert pack(read(in_kilowatts + conversion)).hash == pack(instance).hash


def test_impedances_in_ohms_and_a_power_factor(read, sample, instance):
    converted = read(f"""{sample}define_constants;
Vbase = mpc.bus(1, BASE_KV) * 1e3; Sbase = mpc.baseMVA * 1e6;
mpc.branch(:, [BR_R BR_X]) = mpc.branch(:, [BR_R BR_X]) / (Vbase^2 / Sbase);
mpc.bus(:, QD) = mpc.bus(:, PD) * sin(acos(0.8));
mpc.branch(1, ANGMAX) = 45; mpc.gen(:, PMAX) = mpc.gen(:, PMAX) .* mpc.gen(:, GEN_BUS);
""")
    assert converted["x"] == pytest.approx(instance["x"] / 529)
    assert converted["qd"] == pytest.approx(instance["pd"] * 0.6)
    assert (converted["angle_max"][0], list(converted["pmax"])) == (pytest.approx(math.pi / 4), [2, 30])


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("50/3", 50 / 3),
        ("12/sqrt(3)", 12 / 3**0.5),
        ("2^3^2", 64),
        ("-2^2+9", 5),
        ("2^-1", 0.5),
        ("9-2-3*2", 1),
    ],
)
def test_a_formula_stands_for_its_number(read, sample, formula, value):
    assert read(sample.replace("= 100;", f"= {formula};"))["base_mva"] == pytest.approx(value)
    assert read(sample.replace("120", formula))["pd"][2] == pytest.approx(value / 100)


def test_a_block_that_is_switched_off_is_skipped(read, sample, instance):
    block = "fixed = 0;\nif fixed\n k = find(isinf(x));\n for i = k\n end\n mpc.gen(:, 9) = 0;\nend\n"
    assert pack(read(sample + block)).hash == pack(instance).hash


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("mpc = ext2int(mpc);", "runs MATLAB code"),
        ("system('ls');", "runs MATLAB code"),
        ("if 1, mpc.baseMVA = 2; end", "runs MATLAB code"),
        ("if 0, x = 1; else mpc.baseMVA = 2; end", "runs MATLAB code"),
        ("if 0", "cut short"),
        ("return; mpc.bus(:, 3) = 0;", "runs MATLAB code"),
        ("return; mpc.baseMVA = 2;", "runs MATLAB code"),
        ("old.baseMVA = 2;", "both mpc and old"),
        ("old.bus(:, 3) = 0;", "both mpc and old"),
        ("mpc.bus(:, PD) = 0;", "'PD'"),
        ("mpc.bus(:, 14) = 0;", "from 1 to 13"),
        ("mpc.bus(0, 3) = 0;", "from 1 to 3"),
        ("mpc.bus(1:1e15, 3) = 0;", "from 1 to 3"),
        ("mpc.bus(3) = 0;", "runs MATLAB code"),
        ("mpc.bus(2, :) = [];", "runs MATLAB code"),
        ("mpc.bus(:, 3) = mpc.bus(:, 3) / 0;", "divide by zero"),
        ("mpc.bus(:, 3) = sqrt(-1);", "invalid value"),
        ("mpc.bus(:, 3) = mpc.bus(:, 3) * mpc.bus(:, 4);", "matrix"),
        ("mpc.bus(:, [3 4]) = mpc.bus(:, 3);", "size"),
        ("x = " + "(" * 5000 + "1", "nested"),
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_is_refused_with_its_line(read, sample, statement, cause):
    with pytest.raises(ValueError, match=f"line 23: .*{cause}"):
        read(sample + statement)


def test_a_generator_that_draws_power_and_supports_the_voltage_is_read(problem, read, sample):
    """PGLib's case240_pserc has three."""
    pumping = read(sample.replace("80\t-80\t1\t100\t1\t150\t10", "0.5\t0\t1\t100\t1\t0\t-40"))
    assert [pumping[limit][1] for limit in ("pmin", "pmax", "qmin", "qmax")] == [-0.4, 0, 0, 0.005]
    assert "no fixed power factor" in problem.describe(pumping)
    assert "power factor" not in problem.describe(read(sample))


def test_a_pglib_case_has_no_dispatchable_loads(problem, read, sample):
    """Four of its RTE cases have generators whose limits MATPOWER would take for a load's."""
    text = sample.replace("80\t-80\t1\t100\t1\t150\t10", "0\t-8\t1\t100\t1\t0\t-40")
    instance = read(text.replace("= sample", "= pglib_opf_case3"))
    assert [instance[limit][1] for limit in ("pmin", "pmax", "qmin", "qmax")] == [-0.4, 0, -0.08, 0]
    assert "no fixed power factor" in problem.describe(instance)
    with pytest.raises(ValueError, match="line 12: dispatchable loads"):
        read(text)


def test_octaves_block_comment_is_a_comment(read, sample):
    assert read(sample + "#{\nmpc.baseMVA = 2;\n#}\n")["base_mva"] == read(sample)["base_mva"]
