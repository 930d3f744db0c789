<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ id }}</id>
  <title type="text">Changes{% if home %} under {{ home.url }}{% endif %}</title>
  <updated>{{ updated.isoformat(timespec="seconds") }}Z</updated>
  <author><name>webbase</name></author>
  <link rel="self" href="{{ again() }}"/>
  <link rel="alternate" type="text/html" href="{{ to('dashboard/changes', home=home and home.id) }}"/>
  {% for id, row in entries %}
  <entry>
    <id>{{ id }}</id>
    <title type="text">{{ row.kind|capitalize }}: {{ row.url }}</title>
    <updated>{{ row.happened_at.isoformat(timespec="seconds") }}Z</updated>
    <category term="{{ row.kind }}"/>
    {% if row.url is linkable %}
    <link rel="alternate" href="{{ row.url }}"/>
    {% endif %}
    {% if row.kind == "changed" %}
    <link rel="related" type="text/html" href="{{ to('dashboard/diff', url=row.url, at=row.happened_at.isoformat()) }}"/>
    {% endif %}
    <content type="text">{{ row.kind|capitalize }}{% if row.reason %} ({{ row.reason }}){% endif %}.
{% for group in edits.get(row.id, ()) %}
{% if group.pages[0].id == row.id %}
{% set brief = group.difference.brief() %}
{% if group.pages|length > 1 %}
On this and {{ (group.pages|length - 1)|count("other page") }}:
{% endif %}
{% for line in brief.lines %}
{{ "-" if line.kind == "old" else "+" }} {{ line.text }}
{% endfor %}
{% if brief.is_cut %}
The whole difference has more.
{% endif %}
{% else %}
The same edit as on {{ group.pages[0].url }}
{% endif %}
{% endfor %}</content>
  </entry>
  {% endfor %}
</feed>
