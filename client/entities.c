/* The entity graph goes straight to the ring's log, where every later recording finds it. */
#include "client/agent.h"
#include "client/tapline.h"

static uint32_t n_entities; /* under the memory lock */

static void declare_fact(tl_declaration_type type, tl_fact_declaration fact)
{
    if (!fact.entity || !fact.key || !fact.value)
        return;

    tl_memory_lock();
    if (fact.entity <= n_entities && (type == TL_DECLARE_LABEL || fact.value <= n_entities))
        tl_memory_declare(type, &fact, sizeof fact, NULL);
    tl_memory_unlock();
}

tapline_entity tapline_entity_new(const char *type, const char *name)
{
    if (!tl_agent_ring())
        return 0;

    tl_memory_lock();
    tapline_entity entity = tl_memory_declare(TL_DECLARE_ENTITY, NULL, 0, NULL);
    n_entities += entity != 0;
    tl_memory_unlock();

    tapline_entity_label(entity, "name", name);
    tapline_entity_label(entity, "type", type);
    return entity;
}

void tapline_entity_label(tapline_entity entity, const char *key, const char *value)
{
    declare_fact(TL_DECLARE_LABEL,
                 (tl_fact_declaration){entity, tapline_intern(key), tapline_intern(value)});
}

void tapline_entity_link(tapline_entity from, const char *relation, tapline_entity to)
{
    declare_fact(TL_DECLARE_LINK, (tl_fact_declaration){from, tapline_intern(relation), to});
}
