<?php
// A plug-in that lets a post declare a language of its own.
add_filter('language_attributes', function ($attributes) {
    $language = is_singular() ? get_post_meta(get_the_ID(), 'lang', true) : '';
    return $language ? "lang=\"$language\"" : $attributes;
});
