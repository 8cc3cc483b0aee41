"""Which providers a run may call. A preset joins only when the user names it, or a policy that means it."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field

from nightloop.config.providers import Price, ProviderSettings
from nightloop.config.run import RunSettings
from nightloop.config.tables import Table, did_you_mean
from nightloop.errors import UsageError
from nightloop.models.roles import AUTHOR
from nightloop.models.transports.registry import API_PRESETS, PRESETS
from nightloop.store.workspace import Workspace

POLICIES = ("scheduled", "ordered", "auto", "paired")
_DEFAULT_PAIR = ("fable", "astra")
PAIRED_API = "paired-api"

Providers = Mapping[str, ProviderSettings]


class ModelChoice(Table):
    providers: dict[str, ProviderSettings] = Field(default_factory=dict)
    """Every provider that the run may call. If there is none, the tuner works alone."""
    authors: tuple[str, ...] = ()
    """The providers that are asked in each iteration. A paired run has two, of different families."""
    policy: str = "scheduled"
    chain: tuple[str, ...] = ()
    """The providers in order of preference, which a JSON object would not keep."""
    by_role: dict[str, str] = Field(default_factory=dict)
    """The provider of each role, other than the author, that the user gave one of its own."""


def models_of(workspace: Workspace, settings: RunSettings) -> ModelChoice:
    """The providers that these settings choose in this workspace, and those that its roles name."""
    configured, known = workspace.config.providers, {**PRESETS, **API_PRESETS, **workspace.config.providers}
    by_role = {role: table.provider for role, table in workspace.config.roles.items() if table.provider}
    author = by_role.pop(AUTHOR, None)
    for role, name in by_role.items():
        _require(name, known, f"loop.toml: roles.{role}.provider")
    if author:
        _require(author, [*known, "paired", PAIRED_API], "loop.toml: roles.author.provider")
    chosen_by_flag = settings.provider or settings.model or settings.model_chain or settings.routing
    # A provider that is there for another role does not become an author too, unless no other could.
    for_authors = {name: entry for name, entry in configured.items() if name not in by_role.values()}
    choice = choose_models(
        configured if chosen_by_flag or author or not for_authors else for_authors,
        provider=settings.provider if chosen_by_flag else author,
        model=settings.model,
        routing=settings.routing,
        model_chain=settings.model_chain,
        disabled_families=settings.disable_family,
    )
    if not choice.authors:
        return choice
    for role, name in by_role.items():
        if known[name].family in settings.disable_family:
            raise UsageError(f"The role {role} uses {name!r}, but --disable-family rules that out.")
    extra = {name: known[name] for name in by_role.values() if name not in choice.providers}
    return choice.model_copy(update={"providers": choice.providers | extra, "by_role": by_role})


def choose_models(
    configured: Providers,
    *,
    provider: str | None = None,
    model: str | None = None,
    routing: str | None = None,
    model_chain: Sequence[str] = (),
    disabled_families: Sequence[str] = (),
) -> ModelChoice:
    """Chooses the run's models from loop.toml's providers and the run's flags, or raises UsageError."""
    known = {**configured, **{name: preset for name, preset in PRESETS.items() if name not in configured}}
    if provider == PAIRED_API and provider not in known:
        provider, model_chain = "paired", [*API_PRESETS, *model_chain]
    for name in (provider, model, *model_chain):
        if name and name in API_PRESETS:
            known.setdefault(name, API_PRESETS[name])
    policy = routing or "scheduled"
    _check_names(known, provider, policy, disabled_families)
    if provider == "tuner":
        if model:
            raise UsageError(f"--provider tuner calls no model, so it cannot take --model {model!r}")
        return ModelChoice()

    named = _named(known, None if provider == "paired" else provider, model)
    chained = {name: known[name] for name in (_find(known, entry, "--model-chain") for entry in model_chain)}
    # The named provider comes first in the order, and its settings win over those from loop.toml.
    providers = named | (chained or dict(configured)) | named
    wants_pair = "paired" in (provider, policy)
    if policy not in POLICIES:
        if wants_pair:
            raise UsageError(f"--provider paired needs two families, which --routing {policy} rules out")
        providers = _only(policy.removesuffix("-only"), providers, known)
    if wants_pair:
        providers = _with_pair(providers, add_presets=configured.keys() <= PRESETS.keys() and not chained)
    if not providers:
        return ModelChoice()

    providers = {name: entry for name, entry in providers.items() if entry.family not in disabled_families}
    _check_not_excluded(named, providers, policy, disabled_families)
    paired = wants_pair or (policy == "scheduled" and not named and not chained)
    authors = tuple(_first_of_each_family(providers)[: 2 if paired else 1])
    if policy in ("scheduled", "paired"):
        policy = "paired" if len(authors) == 2 else "scheduled"
    return ModelChoice(providers=providers, authors=authors, policy=policy, chain=tuple(providers))


def billing_notices(providers: Providers) -> list[str]:
    """Says which of these providers can cost money although it uses a subscription."""
    return [
        f"{name} can bill usage credits without asking: on some plans Fable is not part of the subscription. "
        "To avoid that, turn usage credits off in your Claude account, or use opus in its place."
        for name, entry in providers.items()
        if entry.kind == "claude-cli"
        and not entry.api_key_env
        and ("fable" in str(entry.model) or entry.model == "best")
    ]


def _check_names(known: Providers, provider: str | None, policy: str, disabled: Sequence[str]) -> None:
    for reserved in ("paired", "tuner"):
        if reserved in known:
            raise UsageError(f"[providers.{reserved}] in loop.toml needs another name: that one is reserved")
    families = dict.fromkeys(entry.family for entry in known.values())
    if provider:
        _require(provider, [*known, "paired", PAIRED_API, "tuner"], "--provider")
    _require(policy, [*POLICIES, *(f"{name}-only" for name in {**families, **known})], "--routing")
    for family in disabled:
        _require(family, list(families), "--disable-family")


def _named(known: Providers, provider: str | None, model: str | None) -> dict[str, ProviderSettings]:
    """Returns the provider that --provider and --model pick, if they pick one."""
    if not provider:
        if not model:
            return {}
        name = _find(known, model, "--model")
        return {name: known[name]}
    settings = known[provider]
    if not model or model in (provider, settings.model):
        return {provider: settings}
    if model in known:
        if known[model].family != settings.family:
            raise UsageError(f"--provider {provider} and --model {model} are of different families; give one")
        return {model: known[model]}
    price = settings.price if settings.price == Price() else None  # Another model has another price.
    return {provider: settings.model_copy(update={"model": model, "price": price})}


def _find(known: Providers, wanted: str, flag: str) -> str:
    """Returns the name of the provider with this name or model id."""
    by_model = {entry.model: name for name, entry in reversed(list(known.items())) if entry.model}
    hint = " For another model id, add it to loop.toml or use --provider NAME --model ID."
    _require(wanted, [*known, *sorted(by_model.keys() - known.keys())], flag, hint)
    return wanted if wanted in known else by_model[wanted]


def _only(wanted: str, providers: Providers, known: Providers) -> dict[str, ProviderSettings]:
    """Keeps one provider or one family. Presets are used only if the user has no provider of that family."""
    if wanted in known and all(entry.family != wanted for entry in known.values()):
        return {wanted: providers.get(wanted, known[wanted])}
    own = {name: entry for name, entry in known.items() if entry is not PRESETS.get(name)}
    families = ({n: e for n, e in pool.items() if e.family == wanted} for pool in (providers, own, known))
    return next(family for family in families if family)


def _with_pair(providers: Providers, *, add_presets: bool) -> dict[str, ProviderSettings]:
    families = {entry.family for entry in providers.values()}
    if len(families) >= 2:
        return dict(providers)
    spare = [name for name in _DEFAULT_PAIR if name not in providers and PRESETS[name].family not in families]
    if not add_presets or len(families) + len(spare) < 2:
        raise UsageError(
            f"paired mode needs two families, but there is only {min(families)!r}. Add a provider to "
            f"loop.toml, or name a preset: --model-chain {next(iter(providers))},{(spare or ['sol'])[0]}"
        )
    return {**providers, **{name: PRESETS[name] for name in spare[: 2 - len(families)]}}


def _check_not_excluded(named: Providers, providers: Providers, policy: str, disabled: Sequence[str]) -> None:
    for name, entry in named.items():
        if name not in providers:
            cause = f"--disable-family {entry.family}" if entry.family in disabled else f"--routing {policy}"
            raise UsageError(f"{name!r} was asked for, but {cause} rules it out")
    if not providers:
        raise UsageError(
            f"--disable-family {','.join(disabled)} leaves no provider; --provider tuner needs none"
        )


def _first_of_each_family(providers: Providers) -> list[str]:
    first: dict[str, str] = {}
    for name, entry in providers.items():
        first.setdefault(entry.family, name)
    return list(first.values())


def _require(value: str, choices: Iterable[str], flag: str, hint: str = "") -> None:
    choices = list(choices)
    if value not in choices:
        nearest = did_you_mean(value, choices)
        raise UsageError(f"{flag} does not know {value!r}.{nearest} Choose from {', '.join(choices)}.{hint}")
